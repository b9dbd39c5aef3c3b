#pragma once

#include <string>
#include <vector>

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

}  // namespace vpipe::io
