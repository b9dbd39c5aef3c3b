// Soft telecine: film whose frames have flags that make some last longer, to fill a video rate.
#pragma once

#include <optional>
#include <span>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

[[nodiscard]] inline bool may_repeat_fields(AVCodecID codec) {
  return codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC ||
         codec == AV_CODEC_ID_VC1;
}

/// Spaces the frames of film evenly, and leaves the video between them at its own times. It holds no frame
/// back, and moves none by as much as a frame's length.
class Pulldown {
 public:
  struct Stamp {
    std::optional<double> timestamp;  ///< In microseconds, as all times here are.
    int repeats;                      ///< The fields that the frame lasts beyond its two.
  };

  struct Timing {
    std::optional<double> timestamp;
    std::optional<double> duration{};
    bool is_film = false;  ///< It is progressive, whatever its flags say.
  };

  /// This many frames are enough to tell one cadence from another.
  static constexpr int kFramesToStudy = 24;

  /// Learns the cadence from a video's first frames, before `place` has them. Otherwise it expects 2:3.
  /// `coded_rate` is the bitstream's. Returns the rate of those frames, unless none repeats a field.
  std::optional<AVRational> study(std::span<const Stamp> first, AVRational coded_rate);

  /// Returns a frame's timing. Call it with each frame, in display order.
  Timing place(const Stamp& frame, AVRational coded_rate);

 private:
  struct Last {
    Stamp stamp;
    double own;  ///< The frame's time by its timestamp, or else by the flags.
    double even;
  };

  /// No cadence has more short frames in a row.
  static constexpr int kLongestRun = 3;

  void compare_with_flags(const Stamp& frame, double field);
  [[nodiscard]] bool is_contradicted() const { return contradictions_ >= 2; }

  double film_fields_ = 2.5;   ///< The mean number of fields that a frame of film lasts.
  int longest_run_ = 1;        ///< The most short frames in a row in this cadence.
  int run_ = kLongestRun + 1;  ///< The frames since the last long one.
  /// Counts the frames in a row that were long by their flags but not by their timestamps.
  int contradictions_ = 0;
  bool has_repeats_ = false;
  std::optional<Last> last_;
};

}  // namespace vpipe::io
