#pragma once

#include "gpu/hevc/common/records.hpp"
#include "src/image/sample.hpp"

namespace vpipe::gpu::hevc {

/// The motion that a macroblock gives later pictures as their temporal candidate (8.5.3.2.9).
struct alignas(16) Collocated {
  Motion motion;
  int distances[2];  ///< See `PictureJob::distances`.
};

/// All that later pictures read of a reference, in one allocation of `bytes`. It has the collocated motion,
/// and then the three planes with their margins. A deep stream has them twice, since its search works on 8
/// bits.
struct ReferencePicture {
  /// In luma samples. A block that lies further out has the same samples as one at the margin's edge.
  static constexpr int kMargin = 16;
  /// This widens the right margin, so that rows which are eight apart start in different banks of the cache.
  static constexpr int kSkew = 4;

  std::uint8_t* memory;
  int width;
  int height;

  [[nodiscard]] constexpr int pitch(int plane) const {
    return ((width + 2 * kMargin) >> (plane == 0 ? 0 : 1)) + kSkew;
  }

  [[nodiscard]] constexpr Collocated* collocated() const {
    return static_cast<Collocated*>(static_cast<void*>(memory));
  }

  /// The plane's first sample inside its margin. `T` is `Sample` or `DeepSample`.
  template <class T>
  [[nodiscard]] constexpr T* origin(int plane) const {
    const int margin = plane == 0 ? kMargin : kMargin / 2;
    void* planes = memory + collocated_bytes() + (sizeof(T) == 1 ? 0 : samples_before(3));
    return static_cast<T*>(planes) + samples_before(plane) + margin * pitch(plane) + margin;
  }

  static constexpr std::size_t bytes(const CtuGrid& grid, bool deep) {
    const ReferencePicture picture{nullptr, grid.width, grid.height};
    return picture.collocated_bytes() + std::size_t{deep ? 3U : 1U} * picture.samples_before(3);
  }

 private:
  [[nodiscard]] constexpr int collocated_bytes() const {
    return int{sizeof(Collocated)} * (width >> 4) * (height >> 4);
  }

  [[nodiscard]] constexpr int samples_before(int plane) const {
    const int rows = height + 2 * kMargin;
    return plane == 0 ? 0 : rows * pitch(0) + (plane - 1) * (rows >> 1) * pitch(1);
  }
};

}  // namespace vpipe::gpu::hevc
