#pragma once

#include "src/base/integers.hpp"
#include "src/image/conversion_job.hpp"
#include "src/image/geometry.hpp"

namespace vpipe::gpu {

/// How the conversion cuts a plane's output into tiles, one for each thread block. A block reads its tile's
/// input in windows, and most tiles need only one.
struct Tiling {
  static constexpr int kWindowColumns = 128;
  static constexpr int kWindowRows = 96;
  static constexpr int kMostRows = 32;
  /// Smaller tiles would share most of their input with their neighbours, and each would read it again.
  static constexpr int kLeastSide = 8;

  // Only a side of `kLeastSide` may need more than one window.
  int width = 0;
  int height = 0;
  int across = 0;
  int count = 0;

  constexpr Tiling() = default;
  explicit constexpr Tiling(const PlaneConversion& plane)
      : width(clamp(outputs_within(plane.horizontal, kWindowColumns), kLeastSide, kWindowColumns)),
        height(clamp(outputs_within(plane.vertical, kWindowRows), kLeastSide, kMostRows)),
        across(divide_up(plane.width, width)),
        count(across * divide_up(plane.height, height)) {}

 private:
  /// Any run of that many outputs has all its taps among `inputs` adjacent ones.
  static constexpr int outputs_within(const AxisFilter& filter, int inputs) {
    return filter.taps == 0 ? inputs : 1 + (inputs - filter.taps) * 256 / filter.step_q8;
  }
};

}  // namespace vpipe::gpu
