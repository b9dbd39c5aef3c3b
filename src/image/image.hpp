#pragma once

// Views of sample memory that host and device code share.

#include <cstddef>
#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe {

/// One plane whose rows follow each other with no gap.
template <class T>
struct BasicImage {
  T* data = nullptr;
  int width = 0;
  int height = 0;

  [[nodiscard]] constexpr T* at(int x, int y) const { return data + (y * width + x); }
  [[nodiscard]] constexpr std::size_t bytes() const { return sizeof(T) * width * height; }
};

using Image = BasicImage<Sample>;
using DeepImage = BasicImage<DeepSample>;

/// Y, Cb and Cr in one allocation of `Geometry::picture_samples`, each padded to whole macroblocks.
template <class T>
struct BasicYuv {
  BasicImage<T> luma{};

  constexpr BasicYuv() = default;
  constexpr BasicYuv(T* data, const Geometry& size) : luma{data, size.coded_width(), size.coded_height()} {}

  [[nodiscard]] constexpr BasicImage<T> plane(int index) const {
    const int shift = index == 0 ? 0 : kChromaShift;
    const int quarters_before = 3 * shift + index;
    return {luma.data + quarters_before * (luma.width * luma.height >> 2), luma.width >> shift,
            luma.height >> shift};
  }
};

using Yuv = BasicYuv<Sample>;
using DeepYuv = BasicYuv<DeepSample>;

/// The luma at a half and at a quarter of its coded size, in one allocation of `bytes`.
struct Pyramid {
  Image half{};
  Image quarter{};

  constexpr Pyramid() = default;
  constexpr Pyramid(Sample* data, const Geometry& size)
      : half{data, 8 * size.mb_width, 8 * size.mb_height},
        quarter{data + half.bytes(), 4 * size.mb_width, 4 * size.mb_height} {}

  static constexpr std::size_t bytes(const Geometry& size) {
    return sizeof(Sample) * 80 * size.macroblocks();
  }
};

}  // namespace vpipe
