#pragma once

#include <optional>
#include <vector>

#include "jobs.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/io/json.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/writer.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::tools {

/// The files of one job, or those that all jobs share. None takes its name before all are whole.
class Outputs {
 public:
  /// Throws `Error` if one cannot be written.
  Outputs(const Destinations& names, const io::WriterOptions& options);

  [[nodiscard]] bool takes_extras() const { return video_->takes_extras(); }

  /// Only a video and a reconstruction need it.
  void begin(const io::Reader& reader);
  void write(int stream, const Packet& packet);

  /// Returns its size.
  std::int64_t close_video() { return video_->close(); }
  void publish(const std::vector<io::JsonMember>& summary);

 private:
  std::optional<io::Writer> video_;
  std::optional<io::OutputFile> recon_;
  std::optional<io::OutputFile> stats_;
  std::optional<io::OutputFile> summary_;
  std::optional<io::Y4mWriter> recon_writer_;
  std::optional<io::StatsWriter> stats_writer_;
};

}  // namespace vpipe::tools
