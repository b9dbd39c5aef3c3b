#pragma once

// A macroblock's residual, from prediction to stored record, for inter and intra alike.

#include "h264/cavlc_block.cuh"
#include "h264/quantise.cuh"

namespace vpipe::gpu {

/// One lane's block of the residual. Every call is warp-wide.
class Residual {
 public:
  VPIPE_DEVICE Residual(int qp, bool intra16x16, int luma_lambda)
      : quantiser_(luma() ? qp : chroma_qp(qp), luma() ? luma_lambda : kChromaLambda),
        intra16x16_(intra16x16) {}

  /// Quantises, and drops each group of blocks that would not pay for its bit of the coded block pattern.
  VPIPE_DEVICE void quantise(const Block& source, const Block& prediction) {
    Coefficients w;
    forward_transform(source, select(lane() < kBlocks, prediction, source), w);
    const int dc_value = hadamard(w[0], intra16x16_);
    const Worth dc = quantiser_.quantise_dc(dc_apart() ? dc_value : 0, luma() ? 2 : 1, dc_level_);
    if (dc_apart()) w[0] = 0;
    const Worth ac = quantiser_.quantise(w, levels_);
    quarters_ = ac.quarters + dc.quarters;
    uncoded_ = ac.uncoded + dc.uncoded;
    benefit_ = prune_ac(ac.benefit) + prune_dc(dc.benefit);
  }

  /// What the whole residual gains over none, less `overhead_quarters` at the luma's price.
  VPIPE_DEVICE int net_benefit(int overhead_quarters) const {
    return simt::group_sum<32>(benefit_ - (lane() == 0 ? quantiser_.price(overhead_quarters) : 0));
  }

  VPIPE_DEVICE int luma_cost() const { return simt::group_sum<32>(luma() ? uncoded_ - benefit_ : 0); }

  VPIPE_DEVICE void drop() {
    drop_ac();
    dc_level_ = 0;
  }

  VPIPE_DEVICE Block reconstruct(const Block& prediction) {
    const int dc = quantiser_.scale_dc(hadamard(dc_level_, intra16x16_), luma());
    if (dc == 0 && total_coeff() == 0) return prediction;
    Coefficients d;
    quantiser_.scale(levels_, d);
    if (dc_apart()) d[0] = dc;
    return inverse_transform(d, prediction, overflow_);
  }

  /// Writes the levels, the record and the reconstruction, or I_PCM in their place if they cannot be sent.
  /// `header` needs its kind and intra modes.
  VPIPE_DEVICE void store(const PictureJob& job, const Site& site, Macroblock::Header header,
                          const Motion& motion, int intra4x4_mode, Block samples) const {
    const int count = total_coeff();
    const std::uint32_t coded = simt::ballot(count != 0);
    header.qp = job.qp;
    header.coded_luma = coded & 0xffff;
    header.cbp = coded_block_pattern(coded, header.kind);
    if (header.cbp != 0 || header.kind == MbKind::intra16x16) store_levels(job.levels[site.index], count);
    const bool pcm = !can_be_sent(job.levels[site.index], coded, header);
    const BlockPlace place(lane());
    if (pcm) {
      header.kind = MbKind::pcm;
      samples = place.load(job.source, site);
#pragma unroll
      for (Word& row : samples.rows) row = without_zeros(row);
    }
    Macroblock& record = job.macroblocks[site.index];
    if (lane() == 0) {
      record.motion = select(pcm, Motion::all(MotionVector::intra()), motion);
      record.header = header;
    }
    if (luma()) record.intra4x4_modes[lane()] = pcm ? kIntra4x4Dc : intra4x4_mode;
    if (lane() >= kBlocks) return;
    record.total_coeff[lane()] = pcm ? 16 : count;
    place.store(samples, job.unfiltered, site);
  }

  /// In a luma lane, not warp-wide: takes `level(i)` for each scan position, with no DC apart.
  template <class Level>
  VPIPE_DEVICE void replace_luma(Level level) {
#pragma unroll
    for (int i = 0; i < 16; ++i) levels_[i] = level(i);
    dc_level_ = quarters_ = 0;
    overflow_ = false;
  }

  /// For the levels that `replace_luma` took, in whichever lanes coded them.
  VPIPE_DEVICE void account(int quarters, bool overflow) {
    quarters_ += quarters;
    overflow_ |= overflow;
  }

  /// Of this lane, once reconstructed. Only a DC level can be out of range: the others reach 1632 at QP 0.
  VPIPE_DEVICE bool unsendable() const {
    return overflow_ || absolute(dc_level_) > kMaxLevel;
  }

 private:
  static VPIPE_DEVICE bool luma() {
    return lane() < kLumaBlocks;
  }
  VPIPE_DEVICE bool dc_apart() const {
    return intra16x16_ || !luma();
  }

  VPIPE_DEVICE void drop_ac() {
#pragma unroll
    for (int& level : levels_) level = 0;
  }

  VPIPE_DEVICE int total_coeff() const {
    int count = 0;
#pragma unroll
    for (const int level : levels_) count += level != 0 ? 1 : 0;
    return count;
  }

  // Both return this lane's part of its group's net benefit.

  VPIPE_DEVICE int prune_ac(int benefit) {
    const int quadrant = simt::group_sum<4>(benefit);
    const int half = simt::group_sum<16, 4>(quadrant);
    const int lanes = dc_apart() ? 16 : 4;
    const int overhead = luma() ? kQuadrantQuarters * lanes / 4 : kChromaAcQuarters;
    const int net = (dc_apart() ? half : quadrant) - quantiser_.price(overhead);
    if (net <= 0) drop_ac();
    return net > 0 && lane() % lanes == 0 ? net : 0;
  }

  VPIPE_DEVICE int prune_dc(int benefit) {
    const int net = simt::group_sum<4>(benefit) - quantiser_.price(kChromaDcQuarters);
    if (luma()) return benefit;
    if (net <= 0) dc_level_ = 0;
    return net > 0 && lane() % 4 == 0 ? net : 0;
  }

  VPIPE_DEVICE int coded_block_pattern(std::uint32_t coded, MbKind kind) const {  // 7.4.5
    int pattern = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) pattern |= (coded >> 4 * i & 15) != 0 ? 1 << i : 0;
    if (kind == MbKind::intra16x16 && pattern != 0) pattern = 15;
    const bool chroma_dc = any(!luma() && dc_level_ != 0);
    return pattern | (coded >> kLumaBlocks != 0 ? 32 : chroma_dc ? 16 : 0);
  }

  VPIPE_DEVICE void store_levels(Levels& out, int count) const {
    if (luma()) {
      const int raster = hadamard_frequency(block_column(lane())) + 4 * hadamard_frequency(block_row(lane()));
      if (intra16x16_) out.blocks[Levels::kLumaDc][scan_position(raster)] = dc_level_;
    } else if (lane() < kBlocks) {
      out.blocks[Levels::kChromaDc + (lane() >> 2 & 1)][lane() & 3] = dc_level_;
    }
    if (count == 0) return;
    auto* row = reinterpret_cast<Words4*>(out.blocks[Levels::place_of(lane())]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Words4 pairs;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        pairs.word[i] = simt::permute(levels_[8 * half + 2 * i], levels_[8 * half + 2 * i + 1], 0x5410);
      row[half] = pairs;
    }
  }

  VPIPE_DEVICE bool can_be_sent(const Levels& stored, std::uint32_t coded,
                                const Macroblock::Header& header) const {
    // CAVLC takes at most 3 times the estimate for levels, and 50 bits more a block; so under this, any fit.
    constexpr int kSurelyFitsQuarters = 4 * 512;
    constexpr int kMaxHeaderBits = 272;
    constexpr int kLongerTokenBits = 10;  // The neighbours, and so nC, are not known yet.
    if (any(unsendable())) return false;
    if (simt::group_sum<32>(quarters_) < kSurelyFitsQuarters) return true;
    simt::sync_warp();
    const ResidualBlock block = residual_block(lane(), header);
    BitCounter counter;
    if (block.sent) {
      counter.bits = kLongerTokenBits;
      write_block(stored.blocks[lane()], block, block.index < 0 || (coded >> block.index & 1) != 0, 8,
                  counter);
    }
    return simt::group_sum<32>(counter.bits) <= kMaxMacroblockBits - kMaxHeaderBits;
  }

  Quantiser quantiser_;
  bool intra16x16_;
  Coefficients levels_ = {};  ///< In scan order.
  int dc_level_ = 0;
  int quarters_ = 0;  ///< Summed over the warp, about what the levels take.
  bool overflow_ = false;
  int uncoded_ = 0;
  int benefit_ = 0;
};

}  // namespace vpipe::gpu
