#pragma once

#include "gpu/stencil/part.hpp"

namespace vpipe::gpu {

/// A plane that is streamed through its GPUs, a band of rows to each in turn. A part has two bands in hand,
/// so that one is iterated while the next comes up and the last goes down. A band brings halos for many
/// iterations; if they do not cover all, the result is swept again.
class Bands {
 public:
  /// The memory that a part needs for bands of one row.
  [[nodiscard]] static std::size_t least_bytes(const StencilWork& work) {
    return kBuffers * 3 * work.pitch();
  }

  /// Each part may take `most_bytes`, which is at least `least_bytes`.
  Bands(const StencilWork& work, Parts parts, std::size_t most_bytes);

  /// What each part must have reserved.
  [[nodiscard]] std::size_t bytes() const { return kBuffers * work_.pitch() * capacity(); }

  /// Blocks until all iterations are done.
  void run() const;

 private:
  static constexpr std::size_t kBuffers = 4;  // For each of two bands, a pass's input and its output.

  struct Band;

  [[nodiscard]] int capacity() const { return std::min(rows_ + 2 * depth_, work_.height); }
  [[nodiscard]] int count() const { return (work_.height - 1) / rows_ + 1; }
  [[nodiscard]] Band band(const StencilWork& sweep, int index) const;
  void upload_and_iterate(const StencilWork& sweep, int index) const;
  void download(const StencilWork& sweep, int index) const;

  const StencilWork& work_;
  Parts parts_;
  int depth_ = 0;  ///< The iterations in a sweep. With at most `rows_`, a halo lies within the next band.
  int rows_ = 0;
};

}  // namespace vpipe::gpu
