#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/export.h"
#include "vpipe/io/json.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/writer.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::io {

/// The names of outputs. An empty one is not written.
struct Destinations {
  std::string video{};
  std::string recon{};
  std::string stats{};
  std::string summary{};
  std::vector<std::string> more_videos{};  ///< They get the same packets as `video`.
  std::string report{};                    ///< For a `ReportFile`; `Outputs` leaves it alone.

  /// `video`, unless it is empty, and then those.
  [[nodiscard]] std::vector<std::string> videos() const {
    std::vector<std::string> all = more_videos;
    if (!video.empty()) all.insert(all.begin(), video);
    return all;
  }
};

/// The files of one job, or those that all jobs share. None takes its name before all are whole.
class VPIPE_API Outputs {
 public:
  /// Throws `Error` if one cannot be written.
  Outputs(const Destinations& names, const WriterOptions& options);

  [[nodiscard]] bool takes_extras() const;

  /// Only a video and a reconstruction need it.
  void begin(const Reader& reader);
  void write(int stream, const Packet& packet);

  /// Closes all videos. Returns the size of the first; 0 if there is none.
  std::int64_t close_video();
  void publish(const std::vector<JsonMember>& summary);

 private:
  std::vector<Writer> videos_;
  std::optional<OutputFile> recon_;
  std::optional<OutputFile> stats_;
  std::optional<OutputFile> summary_;
  std::optional<Y4mWriter> recon_writer_;
  std::optional<StatsWriter> stats_writer_;
};

}  // namespace vpipe::io
