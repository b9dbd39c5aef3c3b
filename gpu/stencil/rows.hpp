#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace vpipe::gpu {

/// Rows of the whole plane, from `begin` up to `end`.
struct RowRange {
  int begin = 0;
  int end = 0;

  [[nodiscard]] constexpr int size() const { return end - begin; }

  /// With what `iterations` read above and below them.
  [[nodiscard]] constexpr RowRange with_halo(int iterations, int height) const {
    return {std::max(begin - iterations, 0), std::min(end + iterations, height)};
  }
};

inline constexpr int kHost = -1;

/// Memory that holds rows of the plane, from row `first` on.
struct Rows {
  std::uint8_t* data = nullptr;
  std::ptrdiff_t pitch = 0;
  int first = 0;
  int gpu = kHost;

  [[nodiscard]] constexpr std::uint8_t* operator[](int y) const { return data + (y - first) * pitch; }
};

}  // namespace vpipe::gpu
