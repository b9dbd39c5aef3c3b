#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/common/console.hpp"
#include "tools/common/stopwatch.hpp"
#include "vpipe/io/feed.hpp"

namespace vpipe::tools {

/// The line on a terminal that shows how a run is going. It redraws only a few times a second, so it is cheap
/// enough for every packet.
class Progress {
 public:
  void show_file(const io::RunStats& stats, std::optional<std::int64_t> expected_frames);
  void show_files(std::int64_t done, std::int64_t files, std::int64_t frames);
  void show_feeds(const std::vector<io::FeedStatus>& feeds);

 private:
  bool is_due();

  bool visible_ = shows_status();
  Stopwatch clock_;
  double next_draw_s_ = 0;
};

/// These return the line that closes a run which took `seconds`, of one file or of several.
[[nodiscard]] std::string closing_summary(const io::RunStats& stats, const VideoFormat& format,
                                          double seconds);
[[nodiscard]] std::string closing_summary(const io::RunStats& stats, std::int64_t files, double seconds);

/// Returns the closing line for a feed that has had a frame.
[[nodiscard]] std::string feed_summary(const io::FeedStatus& feed, double seconds);

/// Returns the line for one file of several.
[[nodiscard]] std::string file_summary(const io::RunStats& stats, const VideoFormat& format);

/// Prints what held back a run that took `seconds`, if that is useful: the user `asked` for a profile, or the
/// run was long enough to judge and there is something to change.
void note_bottleneck(const io::RunStats& stats, double seconds, bool asked);

}  // namespace vpipe::tools
