#pragma once

// What the kernels of one picture tell each other about a macroblock.

#include <cstdint>

#include "gpu/h264/common/motion.hpp"
#include "src/image/geometry.hpp"

namespace vpipe::gpu::h264 {

/// With the 8x8 transform, `intra_blocks` is Intra 8x8, and otherwise Intra 4x4.
enum class MbKind : std::uint8_t { inter, intra_blocks, intra16x16, pcm };

/// A macroblock's 4x4 blocks. The numbers of its luma blocks are their luma4x4BlkIdx (6.4.3).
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
    std::uint8_t qp;  ///< Once `inherit_qp` has run, it is the QP that a decoder derives.
    std::uint8_t cbp;
    bool transform_8x8;
    std::uint8_t modes;        ///< Intra16x16PredMode in two bits, and intra_chroma_pred_mode above them.
    std::uint8_t coded_dc;     ///< Bit i: plane i's DC block has coefficients.
    std::uint16_t coded_luma;  ///< Bit i: block i has coefficients, or the 8x8 block that it is in.

    [[nodiscard]] constexpr int intra16x16_mode() const { return modes & 3; }
    [[nodiscard]] constexpr int chroma_mode() const { return modes >> 2; }
    [[nodiscard]] constexpr bool sends_qp() const {
      return kind == MbKind::intra16x16 || (cbp != 0 && kind != MbKind::pcm);
    }
  };

  Motion motion;
  Header header;
  std::uint8_t total_coeff[kBlocks];
  /// An 8x8 block's mode stands four times. Other kinds of macroblock have DC, which is what their neighbours
  /// predict from.
  std::uint8_t intra_modes[kLumaBlocks];
};
static_assert(sizeof(Macroblock) == 80);

/// How an inter macroblock's motion is sent. All 0 for an intra one.
struct alignas(8) InterSyntax {
  /// The bit that stands for a quadrant of a list in `sent` and `far`.
  static constexpr int bit(int list, int quadrant) { return 1 << (4 * list + quadrant); }

  struct alignas(8) Header {
    Shape shape;
    bool skipped;
    /// The quadrants that are inferred, which is all for a skip or B_Direct_16x16.
    std::uint8_t direct;
    std::uint8_t sent;  ///< The quadrants at which a partition with a vector starts.
    std::uint8_t far;   ///< The quadrants whose partition has a ref_idx of 1.
  };

  Header header;
  std::int16_t mvd[2][4][2];  ///< The mvd of each quadrant's partition in each list, or 0.
};
static_assert(sizeof(InterSyntax) == 40);

/// Coefficient levels in scan order, with the blocks in the order of 7.3.5.3. An AC or 4x4 block is stored
/// only if its `total_coeff` is not 0. As in CAVLC, level i of an 8x8 block is level i / 4 of its block i
/// % 4.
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

}  // namespace vpipe::gpu::h264
