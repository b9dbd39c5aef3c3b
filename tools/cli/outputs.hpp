#pragma once

#include <optional>
#include <vector>

#include "common/options.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/io/json.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::tools {

/// The files of one run. None takes its name before all are whole.
class Outputs {
 public:
  /// Throws `Error` if one cannot or must not be written.
  explicit Outputs(const VpipeOptions& options);

  void begin(const VideoFormat& format);
  void write(const Packet& packet);
  void publish(const std::vector<io::JsonMember>& summary);

 private:
  std::optional<io::OutputFile> stream_;
  std::optional<io::OutputFile> recon_;
  std::optional<io::OutputFile> stats_;
  std::optional<io::OutputFile> summary_;
  std::optional<io::Y4mWriter> recon_writer_;
  std::optional<io::StatsWriter> stats_writer_;
};

}  // namespace vpipe::tools
