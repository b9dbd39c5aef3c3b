#pragma once

#include <optional>

#include "vpipe/frame.hpp"

namespace vpipe {

enum class Preset { fast, medium, slow };

/// The richest profile that the stream may use. `baseline` is Constrained Baseline.
enum class Profile { baseline, main, high };

enum class Tune { visual, psnr, ssim };

inline constexpr double kDefaultCrf = 23;
inline constexpr int kDefaultQp = 26;  ///< A fixed QP of about that quality.
inline constexpr int kMaxQp = 51;
inline constexpr int kMaxBFrames = 16;
inline constexpr int kMaxDenoise = 10;

struct Settings {
  Preset preset = Preset::medium;
  Profile profile = Profile::high;
  Tune tune = Tune::visual;
  bool low_latency = false;  ///< No reordering and no look-ahead.
  std::optional<int>
      qp{};         ///< In place of `crf`: of P-frames, 0 to 51. I-frames are 3 lower, B-frames higher.
  int gop = 250;    ///< The most frames from one IDR picture to the next.
  int denoise = 0;  ///< Strength of the spatial filter, 0 (off) to 10.

  int gpu = 0;  ///< The CUDA device that the GPU encoder runs on.
  /// A GPU that holds work and finishes none for this long has failed. Unset, it is 30 s; 600 s if emulated.
  std::optional<double> gpu_timeout_s{};

  /// With a `Codec`: run the CPU stages that fill `FrameStats`. The GPU encoder always fills it.
  bool statistics = false;
  /// Hand out each packet's decoded picture.
  bool reconstruction = false;

  /// Constant quality on x264's scale, 0 to 51. With neither this nor `qp`, it is `kDefaultCrf`.
  std::optional<double> crf{};
  /// The most B-frames in a row, 0 to `kMaxBFrames`. Unset, it is the preset's, or 0 where none are allowed.
  std::optional<int> bframes{};
};

/// Throws `UsageError` for a value that is out of range, or for two that contradict each other.
void validate(const Settings& settings);

/// Throws `Error` for a format that H.264 cannot carry: an odd size, or one past level 6.2.
void validate(const VideoFormat& format);

}  // namespace vpipe
