#pragma once

// What the intra stages keep of a picture while they code it. None of it need be cleared.

#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe::gpu::h264 {

struct alignas(8) IntraEstimate {
  int cost;
  int tries_4x4;
};

/// The intra macroblocks, in an order in which each follows the ones that it predicts from.
struct Wavefront {
  /// A macroblock sends its last rows and columns in this many words, which are 0 until then.
  static constexpr int kEdgeWords = 16;

  int* memory = nullptr;  ///< It is aligned to 16 bytes.
  int macroblocks = 0;

  static constexpr int ints(const Geometry& size) {
    return 4 * divide_up((2 * kEdgeWords + 2) * size.macroblocks() + 2, 4);
  }

  /// `predict_inter` calls this for every macroblock of a P or B picture.
  constexpr void mark(int index, bool is_inter) const { inter()[index] = is_inter ? 1 : 0; }

  [[nodiscard]] constexpr int* edges() const { return memory; }
  [[nodiscard]] constexpr int* inter() const { return edges() + 2 * kEdgeWords * macroblocks; }
  [[nodiscard]] constexpr int* order() const { return inter() + macroblocks; }
  /// How many the order has.
  [[nodiscard]] constexpr int* count() const { return order() + macroblocks; }
  [[nodiscard]] constexpr int* next_ticket() const { return count() + 1; }
};

}  // namespace vpipe::gpu::h264
