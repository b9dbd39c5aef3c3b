#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "vpipe/c/export.h"

namespace vpipe {

enum class PictureType : char { i = 'I', p = 'P', b = 'B' };

/// A reading of two clocks on one GPU: one always runs, the other only while a vpipe kernel does.
struct GpuClocks {
  std::int64_t elapsed_ns = 0;
  std::int64_t busy_ns = 0;
};

/// The time between two readings of one GPU's clocks.
struct GpuInterval {
  GpuClocks begin{};
  GpuClocks end{};

  /// The share of the interval, 0 to 1, in which at least one vpipe kernel ran.
  [[nodiscard]] VPIPE_API double utilization() const;
};

inline constexpr int kMaxCustomStages = 4;

/// Microseconds in each stage; empty for one that did not run. Frames of one launch share its time equally.
struct StageTimes {
  std::optional<double> filter_us{};       ///< Conversion, edge padding, denoising and the temporal filter.
  std::optional<double> cost_us{};         ///< The pyramid, its block search and the look-ahead.
  std::optional<double> reduce_us{};       ///< The sums behind scene cuts, fades and PSNR.
  std::optional<double> decide_us{};       ///< Motion refinement and mode decision.
  std::optional<double> reconstruct_us{};  ///< Prediction, transform and quantisation.
  std::optional<double> deblock_us{};      ///< Deblocking and sub-pel interpolation.
  std::optional<double> entropy_us{};      ///< Entropy coding and bit packing.
  std::array<std::optional<double>, kMaxCustomStages> custom_us{};  ///< In the order of `Encoder::add_stage`.
};

struct StageName {
  const char* name;
  std::optional<double> StageTimes::*microseconds;
};

/// Lists the members of `StageTimes`, under the names that reports give them.
inline constexpr std::array kStages{
    StageName{"filter_us", &StageTimes::filter_us},
    StageName{"cost_us", &StageTimes::cost_us},
    StageName{"reduce_us", &StageTimes::reduce_us},
    StageName{"decide_us", &StageTimes::decide_us},
    StageName{"reconstruct_us", &StageTimes::reconstruct_us},
    StageName{"deblock_us", &StageTimes::deblock_us},
    StageName{"entropy_us", &StageTimes::entropy_us},
};
static_assert(sizeof(StageTimes) == (kStages.size() + kMaxCustomStages) * sizeof(std::optional<double>),
              "a stage has no name");

/// Microseconds that a frame spent in each queue on the host.
struct WaitTimes {
  double input_us = 0;   ///< From `submit` until its analysis was issued.
  double encode_us = 0;  ///< From the end of its analysis until its encoding was issued.
  double output_us = 0;  ///< From its packet being ready until `receive` took it.
};

/// What is known of one frame. A figure that was not measured is empty.
struct FrameStats {
  std::int64_t frame = 0;  ///< Counts from 0 in the order of submission.
  PictureType type = PictureType::i;
  std::optional<int> qp{};
  /// In dB against the encoder's input, after `denoise`; 100 for identical pictures. Ask for it with
  /// `Settings::statistics`.
  std::optional<double> psnr_y{};
  /// Over the frame's half-size luma, the sum of squared errors of each block's better prediction, inter or
  /// intra.
  std::optional<std::int64_t> cost{};
  std::optional<bool> scene_cut{};
  std::optional<double> gpu_us{};  ///< The sum of `stages`, when they ran on a GPU.
  /// From the previous completion on this GPU to this frame's. Frames that complete together share it.
  std::optional<GpuInterval> gpu_interval{};
  double latency_us = 0;  ///< From `submit` until the packet was in host memory.
  StageTimes stages{};
  WaitTimes waits{};
  /// Of a floating-point frame: the share of its samples, 0 to 1, that are NaN or well outside its range.
  std::optional<double> clipped{};
  std::optional<std::int64_t> capture_us{};  ///< The frame's.
  /// How many pixels the mean 16x16 block has moved since the frame before, in steps of two. A block that
  /// matches nothing counts as still. It is empty for the first frame and for a scene cut.
  std::optional<double> motion{};
  bool starts_clip = false;  ///< See `Settings::scene_clips`.
};

/// From this share on, a frame's range is probably wrong. The first such frame of a stream logs a warning.
inline constexpr double kHeavyClipping = 0.05;

}  // namespace vpipe
