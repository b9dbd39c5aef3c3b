#pragma once

// What the kernels of one picture tell each other about a macroblock.

#include <cstdint>

namespace vpipe::gpu {

/// In quarter samples. Two values past every level's range stand for a neighbour that has no vector.
struct MotionVector {
  std::uint32_t halves;  ///< x in the low one.

  static constexpr MotionVector of(int x, int y) {
    return {(x & 0xffffU) | static_cast<std::uint32_t>(y) << 16};
  }
  static constexpr MotionVector intra() { return {0x80000000}; }
  static constexpr MotionVector outside() { return {0x80000001}; }

  [[nodiscard]] constexpr int x() const { return static_cast<std::int16_t>(halves); }
  [[nodiscard]] constexpr int y() const { return static_cast<int>(halves) >> 16; }
  [[nodiscard]] constexpr bool inter() const {
    return static_cast<int>(halves) > static_cast<int>(outside().halves);
  }
  constexpr bool operator==(MotionVector other) const { return halves == other.halves; }
  constexpr bool operator!=(MotionVector other) const { return halves != other.halves; }
};

/// A vector for each 8x8 quadrant, in raster order. The partitions follow from which of them are equal.
struct alignas(16) Motion {
  MotionVector quadrants[4];

  static constexpr Motion all(MotionVector vector) { return {{vector, vector, vector, vector}}; }
};

enum class MbKind : std::uint8_t { inter, intra4x4, intra16x16, pcm };

/// The 4x4 blocks are numbered 0 to 15 for luma (luma4x4BlkIdx), 16 to 19 for Cb and 20 to 23 for Cr.
inline constexpr int kLumaBlocks = 16;
inline constexpr int kBlocks = 24;

inline constexpr int kIntra4x4Dc = 2;

/// 8.3.1.1, from the modes to the left and above; -1 is outside the picture.
constexpr int predicted_intra4x4_mode(int left, int above) {
  const int least = left < above ? left : above;
  return least < 0 ? kIntra4x4Dc : least;
}

/// A macroblock as it was coded. Whatever the syntax predicts from neighbours, skips included, is derived
/// from these records afterwards.
struct Macroblock {
  struct alignas(8) Header {
    MbKind kind;
    std::uint8_t qp;
    std::uint8_t cbp;
    std::uint8_t intra16x16_mode;
    std::uint8_t chroma_mode;
    std::uint16_t coded_luma;  ///< Bit i: block i has coefficients.
  };

  Motion motion;
  Header header;
  std::uint8_t total_coeff[kBlocks];
  std::uint8_t intra4x4_modes[kLumaBlocks];  ///< DC for the other kinds, as their neighbours predict.
};
static_assert(sizeof(Macroblock) == 64);

/// Coefficient levels in scan order, with the blocks in the order of 7.3.5.3. An AC or 4x4 block is stored
/// only if its `total_coeff` is not 0.
struct alignas(16) Levels {
  static constexpr int kLumaDc = 0;
  static constexpr int kChromaDc = 17;
  static constexpr int kCount = 27;
  static constexpr int place_of(int block) { return block < kLumaBlocks ? block + 1 : block + 3; }

  std::int16_t blocks[kCount][16];
};
static_assert(sizeof(Levels) == 864);

/// A.3.1: a macroblock that would take more is coded as I_PCM.
inline constexpr int kMaxMacroblockBits = 3200;

}  // namespace vpipe::gpu
