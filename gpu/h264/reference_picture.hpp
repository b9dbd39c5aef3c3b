#pragma once

#include <cstddef>
#include <cstdint>

#include "image.hpp"

namespace vpipe::gpu {

/// All that later pictures read of a reference, in one allocation of `bytes`: its luma at full, horizontal,
/// vertical and diagonal half-sample positions, each with a margin; its chroma; and where it is still.
struct ReferencePicture {
  static constexpr int kMargin = 16;

  std::uint8_t* data = nullptr;
  int pitch = 0;
  int rows = 0;

  constexpr ReferencePicture(std::uint8_t* memory, const Geometry& size)
      : data(memory), pitch(size.coded_width() + 2 * kMargin), rows(size.coded_height() + 2 * kMargin) {}

  [[nodiscard]] constexpr int width() const { return pitch - 2 * kMargin; }
  [[nodiscard]] constexpr int height() const { return rows - 2 * kMargin; }

  [[nodiscard]] constexpr int offset(int plane, int x, int y) const {
    return (plane * rows + y + kMargin) * pitch + x + kMargin;
  }
  [[nodiscard]] constexpr Image luma_with_margin() const { return {data, pitch, rows}; }

  /// Plane 1 or 2.
  [[nodiscard]] constexpr Image chroma(int plane) const {
    return {data + 4 * pitch * rows + (plane - 1) * (width() * height() >> 2), width() >> 1, height() >> 1};
  }

  /// A byte for each macroblock. Bit i is quadrant i's colZeroFlag (8.4.1.2.2).
  [[nodiscard]] constexpr std::uint8_t* still() const { return chroma(3).data; }

  static constexpr std::size_t bytes(const Geometry& size) {
    const ReferencePicture picture(nullptr, size);
    return std::size_t{4} * picture.pitch * picture.rows + std::size_t{129} * size.macroblocks();
  }
};

}  // namespace vpipe::gpu
