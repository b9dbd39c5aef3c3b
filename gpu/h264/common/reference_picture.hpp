#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/h264/common/bin_prices.hpp"
#include "src/image/image.hpp"

namespace vpipe::gpu::h264 {

/// All that later pictures read of a reference, in one allocation of `bytes`. It has the luma at the full,
/// horizontal, vertical and diagonal half-sample positions and the chroma, each with a margin, and then the
/// prices of its bins and its colZeroFlags.
struct ReferencePicture {
  static constexpr int kMargin = 16;
  /// This widens the right margin, so that rows which are four apart start in different banks of the cache.
  static constexpr int kSkew = 8;

  Sample* data = nullptr;
  int pitch = 0;
  int rows = 0;

  constexpr ReferencePicture(Sample* memory, const Geometry& size)
      : data(memory),
        pitch(size.coded_width() + 2 * kMargin + kSkew),
        rows(size.coded_height() + 2 * kMargin) {}

  [[nodiscard]] constexpr int width() const { return pitch - 2 * kMargin - kSkew; }
  [[nodiscard]] constexpr int height() const { return rows - 2 * kMargin; }

  [[nodiscard]] constexpr std::size_t samples() const { return std::size_t{9} * (pitch * rows >> 1); }

  [[nodiscard]] constexpr int offset(int plane, int x, int y) const {
    return (plane * rows + y + kMargin) * pitch + x + kMargin;
  }
  [[nodiscard]] constexpr Image luma_with_margin() const { return {data, pitch, rows}; }

  /// The offset in plane 1 or 2, whose pitch and margin are half the luma's.
  [[nodiscard]] constexpr int chroma_offset(int plane, int x, int y) const {
    return ((15 + plane) * (rows >> 1) + y + kMargin / 2) * (pitch >> 1) + x + kMargin / 2;
  }

  /// They are set only if the picture's effort has a trellis.
  [[nodiscard]] constexpr BinPrices* bin_prices() const {
    return static_cast<BinPrices*>(static_cast<void*>(data + samples()));
  }

  /// A byte for each macroblock. Bit i is quadrant i's colZeroFlag (8.4.1.2.2).
  [[nodiscard]] constexpr std::uint8_t* col_zero() const { return data + samples() + sizeof(BinPrices); }

  static constexpr std::size_t bytes(const Geometry& size) {
    const ReferencePicture picture(nullptr, size);
    return picture.samples() + sizeof(BinPrices) + size.macroblocks();
  }
};

}  // namespace vpipe::gpu::h264
