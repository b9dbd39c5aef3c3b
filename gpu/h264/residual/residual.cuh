#pragma once

// A macroblock's residual, from prediction to stored record, for inter and intra alike.

#include "gpu/h264/entropy/cavlc_block.cuh"
#include "gpu/h264/transform/quantise.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

// What a macroblock's longest header takes.
inline constexpr int kMaxPHeaderBits = 288;
inline constexpr int kMaxBHeaderBits = 496;
/// CABAC takes about the estimate for a macroblock's levels, and for the zeros at most this.
inline constexpr int kCabacZeroBits = 256;
/// With CABAC, levels of this estimated size fit any macroblock.
inline constexpr BitsQ2 kCabacLevelBits = 4 * (kMaxMacroblockBits - kMaxBHeaderBits - kCabacZeroBits);
/// This stands for the size of levels that cannot be sent at all.
inline constexpr BitsQ2 kUnsendableBits = 1 << 20;

/// One lane's block of the residual. Every call is warp-wide. To try several predictions at once, each
/// sixteen lanes may take the luma's blocks, or each eight the chroma's.
class Residual {
 public:
  VPIPE_DEVICE Residual(const PictureJob& job, int index, bool intra16x16, ShareQ8 luma_lambda,
                        int block = lane())
      : block_(block),
        quantiser_(luma() ? qp_at(job, index) : chroma_qp(qp_at(job, index), job.chroma_qp_offset),
                   {luma() ? luma_lambda : kChromaLambda, bit_price(job, index, !luma())}),
        intra16x16_(intra16x16) {}

  /// Quantises, and drops each group of blocks that would not pay for its bit of the coded block pattern.
  /// With `prices`, which Intra 16x16 must not have, a trellis does it.
  VPIPE_DEVICE void quantise(const Block& source, const Block& prediction,
                             const BinPrices* prices = nullptr) {
    Coefficients w;
    forward_transform(source, select(block_ < kBlocks, prediction, source), w);
    const int dc_value = hadamard(w[0], intra16x16_, luma());
    const RdCost dc = quantiser_.quantise_dc(dc_apart() ? dc_value : 0, luma() ? 2 : 1, dc_level_);
    if (dc_apart()) w[0] = 0;
    const RdCost ac = prices != nullptr ? quantiser_.quantise(w, levels_, !luma(), *prices)
                                        : quantiser_.quantise(w, levels_);
    bits_q2_ = ac.bits_q2 + dc.bits_q2;
    uncoded_ = ac.uncoded + dc.uncoded;
    benefit_ = prune_ac(ac.benefit, prices != nullptr) + prune_dc(dc.benefit);
  }

  /// What the whole residual gains over none, less `overhead_bits_q2` at the luma's price.
  VPIPE_DEVICE int net_benefit(BitsQ2 overhead_bits_q2) const {
    return simt::group_sum<32>(benefit_ - (lane() == 0 ? quantiser_.price(overhead_bits_q2) : 0));
  }

  /// This lane's part of the RD cost, with `bits_q2` more.
  VPIPE_DEVICE int cost(BitsQ2 bits_q2 = 0) const { return uncoded_ - benefit_ + quantiser_.price(bits_q2); }

  VPIPE_DEVICE int luma_cost() const { return simt::group_sum<32>(luma() ? cost() : 0); }

  VPIPE_DEVICE void drop() {
    drop_ac();
    dc_level_ = 0;
  }

  /// Drops the luma in favour of another coding that gains `benefit`. Its levels follow with `replace_luma`.
  VPIPE_DEVICE void drop_luma(int benefit) {
    if (!luma()) return;
    drop();
    benefit_ = lane() == 0 ? benefit : 0;
  }

  VPIPE_DEVICE Block reconstruct(const Block& prediction) {
    const int dc = quantiser_.scale_dc(hadamard(dc_level_, intra16x16_, luma()), luma());
    int levels = 0;
#pragma unroll
    for (const int level : levels_) levels |= level;
    if (!any(levels != 0)) return any(dc != 0) ? inverse_dc(dc, prediction, overflow_) : prediction;
    Coefficients d;
    quantiser_.scale(levels_, d);
    if (dc_apart()) d[0] = dc;
    return inverse_transform(d, prediction, overflow_);
  }

  /// Writes the levels, the record and the reconstruction, or I_PCM in their place if they cannot be sent.
  /// `header` needs its kind, QP, transform size and intra modes. Returns the samples that it stored.
  VPIPE_DEVICE Block store(const PictureJob& job, const MbPosition& pos, Macroblock::Header header,
                           const Motion& motion, int intra_mode, Block samples) const {
    const int count = total_coeff();
    const std::uint32_t coded = simt::ballot(count != 0);
    describe_levels(coded, header);
    if (header.cbp != 0 || header.kind == MbKind::intra16x16) store_levels(job.levels[pos.index], count);
    const bool pcm = !can_be_sent(job, job.levels[pos.index], coded, header);
    const BlockPlace place(lane());
    if (pcm) {
      header = {MbKind::pcm, header.qp, 0x2f, false, 0, 7, 0xffff};  // To its neighbours, all is coded.
      samples = place.load(job.source, pos);
#pragma unroll
      for (Word& row : samples.rows) row = without_zeros(row);
    }
    Macroblock& record = job.macroblocks[pos.index];
    if (lane() == 0) {
      record.motion = select(pcm, Motion::intra(), motion);
      record.header = header;
    }
    if (luma()) record.intra_modes[lane()] = pcm ? kIntra4x4Dc : intra_mode;
    if (lane() >= kBlocks) return samples;
    record.total_coeff[lane()] = pcm ? 16 : count;
    place.store(samples, job.unfiltered, pos);
    return samples;
  }

  /// Takes `level(i)` for each scan position, with no separate DC block. Only luma lanes call it.
  template <class Level>
  VPIPE_DEVICE void replace_luma(Level level) {
#pragma unroll
    for (int i = 0; i < 16; ++i) levels_[i] = level(i);
    dc_level_ = bits_q2_ = 0;
    overflow_ = false;
  }

  /// If `takes` is set, takes the levels that lane `from` has in `other`.
  VPIPE_DEVICE void take(const Residual& other, int from, bool takes) {
    const auto fetch = [&](int theirs, int own) {
      const int fetched = simt::shuffle(theirs, from);
      return takes ? fetched : own;
    };
#pragma unroll
    for (int i = 0; i < 16; ++i) levels_[i] = fetch(other.levels_[i], levels_[i]);
    dc_level_ = fetch(other.dc_level_, dc_level_);
    bits_q2_ = fetch(other.size(), bits_q2_);
  }

  /// Adds the size and the overflow of the levels that `replace_luma` took.
  VPIPE_DEVICE void account(BitsQ2 bits_q2, bool overflow) {
    bits_q2_ += bits_q2;
    overflow_ |= overflow;
  }

  /// Whether this lane's block, once reconstructed, cannot be sent. Only a DC level can be out of range,
  /// since the others reach 1632 at QP 0.
  VPIPE_DEVICE bool unsendable() const {
    return overflow_ || absolute(dc_level_) > kMaxLevel;
  }

  /// About what this lane's levels take.
  VPIPE_DEVICE BitsQ2 size() const {
    return unsendable() ? kUnsendableBits : bits_q2_;
  }

 private:
  VPIPE_DEVICE bool luma() const {
    return block_ < kLumaBlocks;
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

  // `prune_ac` and `prune_dc` return this lane's part of the net benefit of the blocks that share a CBP bit.

  VPIPE_DEVICE int prune_ac(int benefit, bool after_trellis) {
    const int quadrant = simt::group_sum<4>(benefit);
    const int eight = simt::group_sum<8, 4>(quadrant);
    const int sixteen = simt::group_sum<16, 8>(eight);
    const int lanes = !luma() ? 8 : intra16x16_ ? 16 : 4;
    const int overhead = after_trellis ? (luma() ? kTrellisQuadrantBits : kTrellisChromaAcBits)
                         : luma()      ? kQuadrantBits * lanes / 4
                                       : kChromaAcBits;
    const int net = (!luma() ? eight : intra16x16_ ? sixteen : quadrant) - quantiser_.price(overhead);
    if (net <= 0) drop_ac();
    return net > 0 && lane() % lanes == 0 ? net : 0;
  }

  VPIPE_DEVICE int prune_dc(int benefit) {
    const int net = simt::group_sum<4>(benefit) - quantiser_.price(kChromaDcBits);
    if (luma()) return benefit;
    if (net <= 0) dc_level_ = 0;
    return net > 0 && lane() % 4 == 0 ? net : 0;
  }

  /// Sets the header's coded block pattern. `coded` has a bit for each block that has levels, not counting a
  /// separate DC block.
  VPIPE_DEVICE void describe_levels(std::uint32_t coded, Macroblock::Header& header) const {
    int pattern = 0;  // 7.4.5
    header.coded_luma = coded & 0xffff;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((coded >> 4 * i & 15) == 0) continue;
      pattern |= 1 << i;
      if (header.transform_8x8) header.coded_luma |= 15 << 4 * i;
    }
    if (header.kind == MbKind::intra16x16 && pattern != 0) pattern = 15;
    const std::uint32_t dc = simt::ballot(dc_level_ != 0);
    header.coded_dc = int{(dc & 0xffff) != 0} | int{(dc >> 16 & 15) != 0} << 1 | int{dc >> 20 != 0} << 2;
    header.cbp = pattern | (coded >> kLumaBlocks != 0 ? 32 : header.coded_dc > 1 ? 16 : 0);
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

  VPIPE_DEVICE bool can_be_sent(const PictureJob& job, const Levels& stored, std::uint32_t coded,
                                const Macroblock::Header& header) const {
    // CAVLC takes at most 3 times the estimate for levels, and 50 bits more a block; so under this, any fit.
    constexpr BitsQ2 kSurelyFitsBits = 4 * 512;
    const int room = kMaxMacroblockBits - (job.type == PictureType::b ? kMaxBHeaderBits : kMaxPHeaderBits);
    constexpr int kLongerTokenBits = 10;  // The neighbours, and so nC, are not known yet.
    const BitsQ2 bits_q2 = simt::group_sum<32>(size());
    if (bits_q2 >= kUnsendableBits) return false;
    if (job.cabac) return bits_q2 / 4 + kCabacZeroBits <= room;
    if (bits_q2 < kSurelyFitsBits) return true;
    simt::sync_warp();
    const ResidualBlock block = residual_block(lane(), header);
    BitCounter counter;
    if (block.sent) {
      counter.bits = kLongerTokenBits;
      write_block(stored.blocks[lane()], block, block.index < 0 || (coded >> block.index & 1) != 0, 8,
                  counter);
    }
    return simt::group_sum<32>(counter.bits) <= room;
  }

  int block_;
  Quantiser quantiser_;
  bool intra16x16_;
  Coefficients levels_ = {};  ///< In scan order.
  int dc_level_ = 0;
  BitsQ2 bits_q2_ = 0;  ///< Summed over the warp, it is about what the levels take.
  bool overflow_ = false;
  int uncoded_ = 0;
  int benefit_ = 0;
};

}  // namespace vpipe::gpu::h264
