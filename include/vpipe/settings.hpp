#pragma once

#include <optional>

#include "vpipe/frame.hpp"

namespace vpipe {

enum class Preset { fast, medium, slow };

/// The richest profile that the stream may use. The GPU encoder writes Constrained Baseline, which all allow.
enum class Profile { baseline, main, high };

enum class Tune { visual, psnr, ssim };

inline constexpr int kDefaultQp = 26;
inline constexpr int kMaxQp = 51;
inline constexpr int kMaxDenoise = 10;

struct Settings {
  Preset preset = Preset::medium;
  Profile profile = Profile::high;
  Tune tune = Tune::visual;
  bool low_latency = false;  ///< No reordering and no look-ahead.
  std::optional<int> qp{};   ///< Of P-frames, 0 to 51; I-frames are 3 lower. Unset, it is `kDefaultQp`.
  int gop = 250;             ///< The most frames from one IDR picture to the next.
  int denoise = 0;           ///< Strength of the spatial filter, 0 (off) to 10.

  int gpu = 0;  ///< The CUDA device that the GPU encoder runs on.
  /// A GPU that holds work and finishes none for this long has failed. Unset, it is 30 s; 600 s if emulated.
  std::optional<double> gpu_timeout_s{};

  /// With a `Codec`: run the CPU stages that fill `FrameStats`. The GPU encoder always fills it.
  bool statistics = false;
  /// Hand out each packet's decoded picture.
  bool reconstruction = false;
};

/// Throws `UsageError` for a value that is out of range.
void validate(const Settings& settings);

/// Throws `Error` for a format that H.264 cannot carry: an odd size, or one past level 6.2.
void validate(const VideoFormat& format);

}  // namespace vpipe
