#pragma once

// The bins of residual_block_cabac (7.3.5.3.3). A lane takes up to 16 levels, which are a 4x4 block or one of
// the four parts of an 8x8 block. It makes two runs of bins, because all of a block's significance map comes
// before any of its levels.

#include "gpu/cabac/bins.cuh"
#include "gpu/h264/entropy/cabac_tables.cuh"
#include "gpu/h264/entropy/cavlc_block.cuh"
#include "gpu/h264/entropy/macroblock_layer.cuh"

namespace vpipe::gpu::h264 {

class ResidualBins {
 public:
  /// Warp-wide. `staging` is this lane's own, in shared memory.
  VPIPE_DEVICE ResidualBins(const MacroblockLayer& mb, std::int16_t (&staging)[16])
      : block_(residual_block(lane(), mb.header)), levels_(staging) {
    block_.sent = block_.sent && mb.header.kind != MbKind::pcm;
    const bool luma = lane() < Levels::kChromaDc;
    category_ = !luma                     ? (block_.index < 0 ? 3 : 4)
                : mb.header.transform_8x8 ? 5
                : block_.index < 0        ? 0
                                          : 2 - block_.first;
    part_ = category_ == 5 ? block_.index & 3 : 0;
    if (block_.sent) load(mb);
    const int counts = simt::population(nonzero_) | simt::population(large_) << 16;
    const int through = simt::group_inclusive_sum<32>(counts);
    const int later = simt::shuffle(through, last_lane()) - through;
    later_ = later & 0xffff;
    later_large_ = later >> 16;
  }

  /// The first of the lanes that share this lane's block.
  VPIPE_DEVICE int first_lane() const { return lane() - part_; }
  VPIPE_DEVICE int last_lane() const { return category_ == 5 ? first_lane() + 3 : lane(); }

  template <class Sink>
  VPIPE_DEVICE void write_map(const MacroblockLayer& mb, Sink& out) const {
    if (!block_.sent) return;
    if (category_ != 5) out.put(85 + 4 * category_ + coded_neighbours(mb), nonzero_ != 0);
    const int last = later_ > 0 ? 16 : highest_bit(nonzero_);
    const int implied = category_ == 5 ? 63 - 16 * part_ : block_.size - 1;
    const int offset = static_cast<int>(0x2f2c1d0f00 >> 8 * category_ & 0xff);  // Table 9-40
    for (int i = 0; i <= minimum(minimum(last, 15), implied - 1); ++i) {
      const int step = category_ == 3 ? minimum(i, 2) : i;
      const bool significant = (nonzero_ >> i & 1) != 0;
      out.put(
          category_ == 5 ? high_profile_context(402) + kSignificant8x8[16 * part_ + i] : 105 + offset + step,
          significant);
      if (significant)
        out.put(category_ == 5 ? high_profile_context(417) + kLast8x8[16 * part_ + i] : 166 + offset + step,
                i == last);
    }
  }

  template <class Sink>
  VPIPE_DEVICE void write_levels(Sink& out) const {
    constexpr int kPrefix = 14;
    const int base = category_ == 5 ? high_profile_context(426) : 227 + minimum(10 * category_, 39);
    int done = later_;
    int large = later_large_;
    for (std::uint32_t rest = nonzero_; rest != 0; ++done) {
      const int level = levels_[block_.first + take_last(rest)];
      const int excess = absolute(level) - 1;
      out.put(base + (large > 0 ? 0 : minimum(1 + done, 4)), excess > 0);
      const int context = base + 5 + minimum(large, category_ == 3 ? 3 : 4);
      for (int i = 1; i <= minimum(excess, kPrefix - 1); ++i) out.put(context, i < excess);
      out.bypass(suffix_and_sign(excess - kPrefix, 0, level < 0));
      large += excess > 0 ? 1 : 0;
    }
  }

 private:
  VPIPE_DEVICE void load(const MacroblockLayer& mb) {
    const Levels& stored = simt::global(mb.job.levels)[mb.pos.index];
    const std::uint8_t* totals = simt::global(mb.job.macroblocks)[mb.pos.index].total_coeff;
    struct alignas(8) Four {
      std::int16_t levels[4];
    };
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int place = category_ == 5 ? first_lane() + i : lane();
      const bool is_stored =
          block_.index < 0 ? 4 * i < block_.size : totals[block_.index + place - lane()] != 0;
      const Four four = is_stored
                            ? reinterpret_cast<const Four*>(stored.blocks[place])[category_ == 5 ? part_ : i]
                            : Four{};
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int position = category_ == 5 ? 4 * k + i : 4 * i + k;
        levels_[position] = four.levels[k];
        nonzero_ |= four.levels[k] != 0 ? 1U << position : 0;
        large_ |= absolute(four.levels[k]) > 1 ? 1U << position : 0;
      }
    }
    nonzero_ >>= block_.first;
  }

  VPIPE_DEVICE int coded_neighbours(const MacroblockLayer& mb) const {  // 9.3.3.1.1.9
    int increment = 0;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const Adjacent at = mb.adjacent_block(side, maximum(block_.index, 0));
      bool coded = mb.header.kind != MbKind::inter;
      if (at.index >= 0) {
        const Macroblock& other = mb.job.macroblocks[at.index];
        const int plane = maximum(lane() - Levels::kChromaDc + 1, 0);
        coded = block_.index < 0 ? (other.header.coded_dc >> plane & 1) != 0
                : category_ == 4 ? other.total_coeff[at.block] != 0
                                 : (other.header.coded_luma >> at.block & 1) != 0;
      }
      increment |= coded ? 1 << side : 0;
    }
    return increment;
  }

  ResidualBlock block_;
  std::int16_t* levels_;
  int category_;  ///< ctxBlockCat
  int part_;
  std::uint32_t nonzero_ = 0;
  std::uint32_t large_ = 0;  ///< A bit for each level past 1.
  // How many levels, and how many past 1, the block's later lanes have.
  int later_;
  int later_large_;
};

}  // namespace vpipe::gpu::h264
