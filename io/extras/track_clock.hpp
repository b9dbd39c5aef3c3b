#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace vpipe::io {

/// How far the video has come. Times are microseconds; positions count its packets in the order of the file.
struct VideoProgress {
  std::int64_t position = 0;
  std::int64_t time = 0;
  std::optional<double> offset{};             ///< See `Timeline::offset`.
  std::optional<std::int64_t> last_repair{};  ///< The position of the last frame that lost its own time.
};

/// Puts an audio or subtitle track on the video's timeline. Where the input's clock jumps, the track takes
/// the same jump as the video, so that they stay in sync; after a jump of its own alone, it carries straight
/// on.
class TrackClock {
 public:
  struct Shape {
    bool is_audio;  ///< Its packets follow each other with neither gap nor overlap.
    double tick;
    double longest_gap;
  };

  struct Stamp {
    std::optional<double> timestamp;
    double duration;
    std::int64_t position;
    /// The earliest timestamp that this packet gets by counting back from each of the next few.
    std::optional<double> by_later_ones{};
  };

  enum class Verdict { wait, drop, keep };

  explicit TrackClock(const Shape& shape) : shape_(shape) {}

  /// Call this when the video's offset has changed, or was first known.
  void follow_jump(const VideoProgress& video);

  /// Returns `wait`, and may be called again, until the packet's `time` is certain and before `until`. If the
  /// caller `hurries`, a packet after a gap is placed by what is known of the video now.
  Verdict place(Stamp packet, const VideoProgress& video, double until, bool hurries, double& time);

 private:
  /// Only a packet that is taken changes this.
  struct State {
    std::optional<double> offset{};
    double shift = 0;  ///< The sum of the jumps that this track made alone.
    std::optional<double> expected{};
    double last = 0;        ///< The time of the last packet, kept or not.
    double before_gap = 0;  ///< The track's last skip ahead was from here to `after_gap`.
    double after_gap = 0;
    bool overlaps = false;  ///< Packets are being dropped until the track is back at `expected`.
    std::size_t jumps_taken = 0;
  };

  void take_passed_jumps(std::int64_t position, State& state) const;
  [[nodiscard]] bool repeats(const Stamp& packet) const;
  [[nodiscard]] const VideoProgress* jump_near(const Stamp& packet, const State& state) const;
  void resolve_jump(const Stamp& packet, const VideoProgress& video, State& state) const;

  Shape shape_;
  State state_;
  std::deque<VideoProgress> jumps_;
  std::deque<double> recent_;  ///< The last timestamps, as the input stated them.
};

}  // namespace vpipe::io
