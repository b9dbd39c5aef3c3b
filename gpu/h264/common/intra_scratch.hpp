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
  /// With `Effort::intra_in_order`, the thread blocks that code them form ranks. Blocks 0 and 1 are the
  /// first, and each later rank doubles their number.
  static constexpr int kRanks = 8;

  /// A macroblock sends its last rows and columns in this many words, which are 0 until then.
  static constexpr int kEdgeWords = 16;

  int* memory = nullptr;  ///< It is aligned to 16 bytes.
  int macroblocks = 0;

  static constexpr int ints(const Geometry& size) {
    return 4 * divide_up((2 * kEdgeWords + 3) * size.macroblocks() + kRanks + 1, 4);
  }

  /// `code_inter` calls this for every macroblock of a P or B picture.
  constexpr void mark(int index, bool is_inter) const { reconstructed()[index] = is_inter ? 1 : 0; }

  [[nodiscard]] constexpr int* edges() const { return memory; }
  [[nodiscard]] constexpr int* reconstructed() const { return edges() + 2 * kEdgeWords * macroblocks; }
  [[nodiscard]] constexpr int* order() const { return reconstructed() + macroblocks; }
  [[nodiscard]] constexpr int* depths() const { return order() + macroblocks; }
  /// For each rank, the place in the order from which its blocks would only wait, and so leave. The first
  /// rank's is the number of intra macroblocks.
  [[nodiscard]] constexpr int* ends() const { return depths() + macroblocks; }
  [[nodiscard]] constexpr int* next_ticket() const { return ends() + kRanks; }
};

}  // namespace vpipe::gpu::h264
