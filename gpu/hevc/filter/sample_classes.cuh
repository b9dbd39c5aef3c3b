#pragma once
// How SAO sorts the samples of a 4x4 block (8.7.3.2).

#include "gpu/hevc/common/samples.cuh"

namespace vpipe::gpu::hevc {

constexpr int band_of(int sample, int bit_depth) {
  return sample >> (bit_depth - 5);
}

/// A block of the deblocked picture, with the samples round it.
class Surroundings {
 public:
  VPIPE_DEVICE Surroundings(const PlaneView& plane, Point at)
      : left_(at.x == 0),
        right_(at.x + 4 == plane.width),
        top_(at.y == 0),
        bottom_(at.y + 4 == plane.height) {
#pragma unroll
    for (int i = 0; i < 6; ++i) {
      const int y = clamp(at.y + i - 1, 0, plane.height - 1);
      samples_[i][0] = plane.at(maximum(at.x - 1, 0), y);
      plane.load_row(at.x, y, samples_[i] + 1);
      samples_[i][5] = plane.at(minimum(at.x + 4, plane.width - 1), y);
    }
  }

  VPIPE_DEVICE int sample(int i) const {
    return samples_[i / 4 + 1][i % 4 + 1];
  }

  /// From -2 for a sample below both its neighbours in an edge class, to 2 for one above both. It is 0 if a
  /// neighbour is outside the picture.
  VPIPE_DEVICE int curvature(int i, int edge_class) const {
    const int x = i % 4 + 1;
    const int y = i / 4 + 1;
    if (edge_class != 1 && ((x == 1 && left_) || (x == 4 && right_))) return 0;
    if (edge_class != 0 && ((y == 1 && top_) || (y == 4 && bottom_))) return 0;
    const auto slope = [&](int sign) {
      const int other = edge_class == 0   ? samples_[y][x + sign]
                        : edge_class == 1 ? samples_[y + sign][x]
                        : edge_class == 2 ? samples_[y + sign][x + sign]
                                          : samples_[y + sign][x - sign];
      return clamp(sample(i) - other, -1, 1);
    };
    return slope(1) + slope(-1);
  }

  /// The curvature that takes each of a CTU's four offsets.
  static constexpr int curvature_of(int category) {
    return category < 2 ? category - 2 : category - 1;
  }

 private:
  int samples_[6][6];
  bool left_;
  bool right_;
  bool top_;
  bool bottom_;
};

}  // namespace vpipe::gpu::hevc
