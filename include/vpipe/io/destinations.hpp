#pragma once

#include <string>
#include <vector>

namespace vpipe::io {

/// The names of a job's outputs. An output whose name is empty is not written.
struct Destinations {
  std::string video{};
  std::string recon{};
  std::string stats{};
  std::string summary{};
  std::vector<std::string> more_videos{};  ///< These get the same packets as `video`.
  std::string report{};                    ///< The name of the HTML report.
  std::string thumbnail{};                 ///< A JPEG or PNG of the video's middle frame.

  /// Returns `video`, unless it is empty, followed by `more_videos`.
  [[nodiscard]] std::vector<std::string> videos() const {
    std::vector<std::string> all = more_videos;
    if (!video.empty()) all.insert(all.begin(), video);
    return all;
  }
};

}  // namespace vpipe::io
