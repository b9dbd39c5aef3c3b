#pragma once

// The records and constants that define the analysis stages, for the kernels and their CPU twins alike.

#include <cstdint>

namespace vpipe {

/// The denoiser averages a window of this radius. A neighbour's weight falls linearly with its difference
/// from the centre, to zero at `denoise_threshold`, so edges stay sharp.
inline constexpr int kDenoiseRadius = 2;

constexpr int denoise_threshold(int strength) {
  return 2 + 4 * strength;
}

/// The block search matches 8x8 blocks: exhaustively at quarter size, then at half size, where a block is a
/// macroblock, around zero and the vectors of the four nearest quarter-size blocks.
inline constexpr int kSearchBlock = 8;
inline constexpr int kCoarseRadius = 16;  // 64 pixels at full size
inline constexpr int kFineRadius = 2;
inline constexpr int kFineCentres = 5;
/// Squared error charged for each sample of vector length; keeps flat areas from matching at random.
inline constexpr int kLengthPenalty = 4;

/// The quarter-size block, along one axis, whose vector macroblock `mb` tries: its own or the nearer
/// neighbour.
constexpr int parent_block(int mb, bool neighbour, int blocks) {
  const int block = mb / 2 + (neighbour ? 2 * (mb % 2) - 1 : 0);
  return block < 0 || block >= blocks ? mb / 2 : block;
}

struct alignas(4) Displacement {
  std::int16_t x;
  std::int16_t y;

  static constexpr Displacement of(int x, int y) {
    return {static_cast<std::int16_t>(x), static_cast<std::int16_t>(y)};
  }
};

/// A macroblock's result at half size.
struct BlockCost {
  Displacement vector;
  std::uint32_t inter;  ///< Squared error against the previous frame, displaced by `vector`.
  /// The least squared error against the block's mean, the row above or the column to the left.
  std::uint32_t intra;
};
static_assert(sizeof(BlockCost) == 12);

constexpr std::uint32_t integer_sqrt(std::uint32_t value) {
  std::uint32_t root = 0;
  for (std::uint32_t bit = 1U << 15; bit != 0; bit >>= 1) {
    if ((root | bit) * (root | bit) <= value) root |= bit;
  }
  return root;
}

inline constexpr int kMotionBits = 3;  ///< The fraction of a vector's length.

/// The square of the length of a block's vector, with twice `kMotionBits`. It is 0 for an intra block.
constexpr std::uint32_t squared_motion(const BlockCost& block) {
  const auto [x, y] = block.vector;
  return block.inter < block.intra ? (x * x + y * y) << 2 * kMotionBits : 0;
}

/// Sums of block costs. The roots follow a frame's bits better than the squares, which a few blocks dominate.
struct CostSums {
  std::uint64_t best = 0;
  std::uint64_t best_roots = 0;
  std::uint64_t intra_roots = 0;
  std::uint64_t motion = 0;  ///< The lengths of the vectors at half size, with `kMotionBits`.

  static constexpr CostSums of(const BlockCost& block) {
    const std::uint32_t least = block.inter < block.intra ? block.inter : block.intra;
    return {least, integer_sqrt(least), integer_sqrt(block.intra), integer_sqrt(squared_motion(block))};
  }

  constexpr CostSums operator+(const CostSums& other) const {
    return {best + other.best, best_roots + other.best_roots, intra_roots + other.intra_roots,
            motion + other.motion};
  }
};
static_assert(sizeof(CostSums) == 32);

/// `BlockCost::inter` of a stream's first frame.
inline constexpr std::uint32_t kNoReference = 0xffffffff;

}  // namespace vpipe
