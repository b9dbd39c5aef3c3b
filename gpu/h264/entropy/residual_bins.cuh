#pragma once

// The bins of residual_block_cabac (7.3.5.3.3). A thread takes a block.

#include "gpu/cabac/bins.cuh"
#include "gpu/h264/entropy/cabac_tables.cuh"
#include "gpu/h264/entropy/cavlc_block.cuh"
#include "gpu/h264/entropy/macroblock_layer.cuh"

namespace vpipe::gpu::h264 {

/// A bit for each place in `Levels` at which a block starts that the macroblock sends (7.3.5.3).
VPIPE_DEVICE std::uint32_t sent_places(const Macroblock::Header& header) {
  if (!header.sends_qp()) return 0;
  const std::uint32_t quadrants =
      (header.cbp & 1) | (header.cbp & 2) << 3 | (header.cbp & 4) << 6 | (header.cbp & 8) << 9;
  const std::uint32_t chroma = header.cbp >= 32 ? 0x3ff : header.cbp >= 16 ? 3 : 0;
  return (header.kind == MbKind::intra16x16 ? 1 : 0) | quadrants * (header.transform_8x8 ? 1 : 15) << 1 |
         chroma << Levels::kChromaDc;
}

class ResidualBins {
 public:
  /// `place` is one of the macroblock's `sent_places`.
  VPIPE_DEVICE ResidualBins(const MacroblockLayer& mb, int place)
      : mb_(mb),
        place_(place),
        block_(residual_block(place, mb.header)),
        levels_(simt::global(mb.job.levels)[mb.pos.index].blocks[place]),
        category_(place >= Levels::kChromaDc ? (block_.index < 0 ? 3 : 4)
                  : mb.header.transform_8x8  ? 5
                  : block_.index < 0         ? 0
                                             : 2 - block_.first) {
    is_8x8() ? find_levels_8x8() : find_levels_4x4();
  }

  /// Counts what `write` writes.
  VPIPE_DEVICE void count(BinCounter& out) const {
    out.count += (is_8x8() ? 0 : 1) + mapped() + simt::population(low_) + simt::population(high_) -
                 (last() == size() - 1 ? 1 : 0);
    write_levels(out);
  }

  template <class Sink>
  VPIPE_DEVICE void write(Sink& out) const {
    if (!is_8x8()) out.put(85 + 4 * category_ + coded_neighbours(), low_ != 0);
    write_map(out);
    write_levels(out);
  }

 private:
  VPIPE_DEVICE bool is_8x8() const { return category_ == LevelContexts::kLuma8x8; }
  VPIPE_DEVICE int size() const { return is_8x8() ? 64 : block_.size; }
  VPIPE_DEVICE int last() const { return high_ != 0 ? 32 + highest_bit(high_) : highest_bit(low_); }
  /// How many positions have a significant_coeff_flag. The block's last one never has.
  VPIPE_DEVICE int mapped() const { return minimum(last() + 1, size() - 1); }

  /// A 4x4 block with no levels is not stored. It is read even so, or that load would wait for this one.
  VPIPE_DEVICE std::uint32_t stored_mask(int part) const {
    const std::uint8_t* totals = simt::global(mb_.job.macroblocks)[mb_.pos.index].total_coeff;
    return block_.index < 0 || totals[block_.index + part] != 0 ? 0xffff : 0;
  }

  VPIPE_DEVICE void find_levels_4x4() {
    low_ = (nonzero_levels(levels_) & stored_mask(0)) >> block_.first & ((1U << block_.size) - 1);
  }

  VPIPE_DEVICE void find_levels_8x8() {
    const auto spread = [](std::uint32_t byte) {  // Bit i goes to bit 4 * i.
      const std::uint32_t nibbles = (byte | byte << 12) & 0x000f000f;
      const std::uint32_t pairs = (nibbles | nibbles << 6) & 0x03030303;
      return (pairs | pairs << 3) & 0x11111111;
    };
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      const std::uint32_t own = nonzero_levels(levels_ + 16 * part) & stored_mask(part);
      low_ |= spread(own & 0xff) << part;
      high_ |= spread(own >> 8) << part;
    }
  }

  template <class Sink>
  VPIPE_DEVICE void write_map(Sink& out) const {
    const LevelContexts contexts = LevelContexts::of(category_);
    std::uint64_t rest = std::uint64_t{high_} << 32 | low_;
    // In 4:2:0, a chroma DC block has too few positions to meet the limit on its ctxIdxInc.
#pragma unroll 1
    for (int first = 0, end = mapped(); first < end; first += 4, rest >>= 4) {
      const Word significant = is_8x8() ? word_at(kSignificant8x8 + first) : 0x03020100 + repeat(first);
      const Word ends = is_8x8() ? word_at(kLast8x8 + first) : significant;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool is_significant = (rest >> i & 1) != 0;
        if (first + i < end) out.put(contexts.significant + sample_of(significant, i), is_significant);
        if (first + i < end && is_significant)
          out.put(contexts.last + sample_of(ends, i), first + i == last());
      }
    }
  }

  template <class Sink>
  VPIPE_DEVICE void write_levels(Sink& out) const {
    const int base = LevelContexts::of(category_).magnitude;
    std::uint32_t low = low_;
    std::uint32_t high = high_;
    for (int done = 0, large = 0; (low | high) != 0; ++done) {
      const int position = high != 0 ? 32 + take_last(high) : take_last(low);
      const int level = levels_[is_8x8() ? 16 * (position & 3) + (position >> 2) : block_.first + position];
      const int excess = absolute(level) - 1;
      out.put(base + (large > 0 ? 0 : minimum(1 + done, 4)), excess > 0);
      if (excess > 0)
        out.unary(base + 5 + minimum(large++, category_ == 3 ? 3 : 4), excess - 1, kLevelPrefix - 1);
      if (excess < kLevelPrefix) {
        out.sign(level < 0);
      } else {
        out.bypass(suffix_and_sign(excess - kLevelPrefix, 0, level < 0));
      }
    }
  }

  VPIPE_DEVICE int coded_neighbours() const {  // 9.3.3.1.1.9
    int increment = 0;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const Adjacent at = mb_.adjacent_block(side, maximum(block_.index, 0));
      bool coded = mb_.header.kind != MbKind::inter;
      if (at.index >= 0) {
        const Macroblock& other = mb_.job.macroblocks[at.index];
        const int plane = maximum(place_ - Levels::kChromaDc + 1, 0);
        coded = block_.index < 0 ? (other.header.coded_dc >> plane & 1) != 0
                : category_ == 4 ? other.total_coeff[at.block] != 0
                                 : (other.header.coded_luma >> at.block & 1) != 0;
      }
      increment |= coded ? 1 << side : 0;
    }
    return increment;
  }

  const MacroblockLayer& mb_;
  int place_;
  ResidualBlock block_;
  const std::int16_t* levels_;
  int category_;  ///< ctxBlockCat
  // A bit for each position whose level is not 0.
  std::uint32_t low_ = 0;
  std::uint32_t high_ = 0;
};

}  // namespace vpipe::gpu::h264
