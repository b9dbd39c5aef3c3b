// Codes the intra macroblocks from their plans, as a wavefront with a warp to each. Warps take macroblocks by
// ticket, and wait only for earlier tickets, which running warps hold; so it cannot deadlock, however few fit
// on the GPU.

#include "gpu/h264/intra/block_coder.cuh"
#include "gpu/h264/intra/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct WarpMemory {
  alignas(16) Block source[kBlocks];
  IntraTile tile;
  CodedBlocks blocks;
  union {
    BlockScratch<4> scratch4x4;
    BlockScratch<8> scratch8x8;
  };
};

/// Intra 16x16 with a mode in each half of the warp, or the chroma with one in each quarter. Every call is
/// warp-wide.
template <bool kLuma>
struct WholeTrials {
  static constexpr int kLanes = kLuma ? kLumaBlocks : kBlocks - kLumaBlocks;
  static VPIPE_DEVICE int block() { return (kLuma ? 0 : kLumaBlocks) + lane() % kLanes; }

  VPIPE_DEVICE WholeTrials(const PictureJob& job, int index)
      : residual(job, index, kLuma, job.fidelity.intra_lambda, block()) {}

  /// With no `has_levels`, the macroblock is flat. Only the chroma may have `prices`.
  VPIPE_DEVICE void run(const WholePrediction& whole, int wanted, const Block& source, bool has_levels,
                        const BinPrices* prices = nullptr) {
    const int mode = has_levels && whole.allows(wanted) ? wanted : WholePrediction::dc;
    prediction = whole.predict(mode);
    if (has_levels) residual.quantise(source, prediction, prices);
    const BitsQ2 mode_bits_q2 = whole.bits_q2(mode) * kWholeModeShare >> 8;
    first = cheapest(simt::group_sum<kLanes>(residual.cost(lane() % kLanes == 0 ? mode_bits_q2 : 0))).lane;
    samples = residual.reconstruct(prediction);
    bits_q2 = simt::group_sum<32>(won() ? residual.size() : 0);
    number = simt::shuffle(whole.number(mode), first);
  }

  VPIPE_DEVICE bool won() const { return (lane() ^ first) < kLanes; }

  Residual residual;
  Block prediction{};
  Block samples{};
  // These describe the winner.
  int first = 0;  ///< Its first lane.
  int number = 0;
  BitsQ2 bits_q2 = 0;
};

/// Every call is warp-wide.
class PlannedMacroblock {
 public:
  VPIPE_DEVICE PlannedMacroblock(const PictureJob& job, const MbPosition& pos, WarpMemory& memory,
                                 const BinPrices* prices)
      : job_(job),
        pos_(pos),
        memory_(memory),
        prices_(prices),
        has_levels_(!any(is_forced_skip(job, pos.index))) {}

  VPIPE_DEVICE void code() {
    const Block source = BlockPlace(lane()).load(job_.source, pos_);
    const IntraPlan::Header plan = plan_of(job_, pos_.index).header;
    const Shortlist shortlist = plan_of(job_, pos_.index).shortlists[lane() % kLumaBlocks];
    Border border(job_, pos_, memory_.tile);
    if (lane() < kBlocks) memory_.source[lane()] = source;
    simt::sync_warp();
    sends_early_ = any(plan.sends_early);
    border.open(plan.size, memory_.blocks.frontier);
    Coded coded = plan.size == IntraSize::whole ? code_whole(plan.whole_mode, border)
                                                : code_blocks(plan.size, shortlist, border);
    code_chroma(border, coded);
    coded.header.qp = qp_at(job_, pos_.index);
    const Block stored =
        coded.residual.store(job_, pos_, coded.header, Motion::intra(), coded.mode, coded.samples);
    if (!sends_early_ && lane() < kBlocks) border.send(lane(), stored, coded.mode);
  }

 private:
  /// This lane's block, and what the macroblock has so far.
  struct Coded {
    Residual residual;
    Block samples{};
    int mode = kIntra4x4Dc;
    Macroblock::Header header{};
    BitsQ2 bits_q2 = 0;
  };

  VPIPE_DEVICE Coded empty() const { return {{job_, pos_.index, true, job_.fidelity.intra_lambda}}; }

  VPIPE_DEVICE Coded code_blocks(IntraSize size, Shortlist shortlist, Border& border) const {
    const bool is_8x8 = size == IntraSize::blocks8x8;
    CodedBlocks& blocks = memory_.blocks;
    const BitsQ2 bits_q2 =
        is_8x8 ? BlockCoder<8>(job_, pos_, memory_.source, shortlist, blocks, memory_.scratch8x8, prices_)
                     .run(border, sends_early_)
               : BlockCoder<4>(job_, pos_, memory_.source, shortlist, blocks, memory_.scratch4x4, prices_)
                     .run(border, sends_early_);
    Coded coded = empty();
    coded.header.kind = MbKind::intra_blocks;
    coded.header.transform_8x8 = is_8x8;
    coded.bits_q2 = bits_q2;
    if (lane() < kLumaBlocks) {
      const std::int16_t* levels = blocks.levels + (is_8x8 ? lane() / 4 * 64 + lane() % 4 : 16 * lane());
      coded.residual.replace_luma([&](int i) { return levels[is_8x8 ? 4 * i : i]; });
      coded.residual.account(lane() == 0 ? bits_q2 : 0, false);
      coded.samples = blocks.samples[lane()];
      coded.mode = blocks.modes[is_8x8 ? lane() & ~3 : lane()];
    }
    return coded;
  }

  /// The mode, other than `planned`, that leaves the least squared error.
  static VPIPE_DEVICE int rival(const WholePrediction& whole, const Block& source, int planned) {
    int least = INT32_MAX;
#pragma unroll
    for (int mode = 0; mode <= WholePrediction::plane; ++mode) {
      const int key = simt::group_sum<32>(squared_error_cost(source, whole.predict(mode))) + mode;
      if (mode != planned && whole.allows(mode)) least = minimum(least, key);
    }
    return least & 3;
  }

  VPIPE_DEVICE Coded code_whole(int planned, Border& border) {
    WholeTrials<true> trials(job_, pos_.index);
    const Block source = memory_.source[trials.block()];
    border.await(0);
    const WholePrediction whole(memory_.tile, pos_, trials.block());
    const int other = rival(whole, source, planned);
    trials.run(whole, half_warp() == 0 ? planned : other, source, has_levels_);
    sends_early_ = sends_early_ && trials.bits_q2 <= kCabacLevelBits;
    if (sends_early_ && trials.won()) border.send(trials.block(), trials.samples, kIntra4x4Dc);
    Coded coded = empty();
    coded.header.kind = MbKind::intra16x16;
    coded.header.modes = trials.number;
    coded.bits_q2 = trials.bits_q2;
    coded.residual.take(trials.residual, trials.first + lane(), lane() < kLumaBlocks);
    coded.samples = shuffle(trials.samples, trials.first + lane());
    return coded;
  }

  VPIPE_DEVICE void code_chroma(Border& border, Coded& coded) const {
    WholeTrials<false> trials(job_, pos_.index);
    const Block source = memory_.source[trials.block()];
    border.await(kChromaStep);
    trials.run({memory_.tile, pos_, trials.block()}, lane() / 8, source, has_levels_, prices_);
    // Once the luma has gone out, it is the chroma that gives way if both do not fit.
    const bool fits = !sends_early_ || coded.bits_q2 + trials.bits_q2 <= kCabacLevelBits;
    const Block samples = select(fits, trials.samples, trials.prediction);
    if (sends_early_ && trials.won()) border.send(trials.block(), samples, kIntra4x4Dc);
    const int from = trials.first + lane() % 8;
    coded.header.modes |= trials.number << 2;
    coded.residual.take(trials.residual, from, fits && lane() / 8 == 2);
    coded.samples = select(lane() < kLumaBlocks, coded.samples, shuffle(samples, from));
  }

  const PictureJob& job_;
  MbPosition pos_;
  WarpMemory& memory_;
  const BinPrices* prices_;  ///< Null with no trellis.
  bool has_levels_;
  bool sends_early_ = false;
};

template <bool kTrellis>
struct CodeIntra : LeavesGpuIdle {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 4;
  using Shared = WarpMemory[kWarpsPerBlock];

  /// These are enough for some diagonals to be loaded and waiting while one is coded.
  static constexpr int wanted_blocks(const PictureJob& job) {
    return minimum(2 * (job.size.mb_width + job.size.mb_height) / 3,
                   divide_up(job.size.macroblocks(), kWarpsPerBlock));
  }

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    const bool has_prices = job.intra() ? pass == Pass::recoded_keys : job.effort.intra_trellis;
    if (!takes_part(job, pass) || has_prices != kTrellis) return 0;
    return divide_up(wanted_blocks(job) * (job.intra() ? key_share : other_share), 256);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) {
    const int count = *simt::global(job.wavefront.count());
    if (block * kWarpsPerBlock >= count) return;
    Sample* const teacher = job.intra() ? job.as_reference : job.references[0][0];
    const BinPrices* prices = kTrellis ? ReferencePicture(teacher, job.size).bin_prices() : nullptr;
    for (;;) {
      const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(job.wavefront.next_ticket(), 1) : 0, 0);
      if (ticket >= count) return;
      const int index = simt::shuffle(job.wavefront.order()[ticket], 0);
      PlannedMacroblock(job, MbPosition::at(index, job), shared[uniform_warp()], prices).code();
      simt::sync_warp();
    }
  }

  // How much of what it wants each picture gets.
  ShareQ8 key_share;
  ShareQ8 other_share;
  Pass pass;
};

/// Shares `blocks` among the key pictures, or among the others. A picture that is alone gets all that it
/// wants.
ShareQ8 share_out(const Pictures& pictures, bool keys, int blocks) {
  int wanted = 0;
  for (int i = 0; i < pictures.count; ++i) {
    const PictureJob& job = pictures.begin()[i];
    const int own = job.intra() == keys ? CodeIntra<false>::wanted_blocks(job) : 0;
    blocks = maximum(blocks, own);
    wanted += own;
  }
  return clamp(256 * blocks / maximum(wanted, 1), 1, 256);
}

}  // namespace

void code_planned_intra(const Pictures& pictures, Pass pass) {
  // Most of a key picture's warps wait, and take room from other batches. Those of a P or B picture seldom
  // do.
  constexpr int kMultiprocessors = 132;  // An H100 has this many.
  const ShareQ8 key_share = share_out(pictures, true, kMultiprocessors);
  const ShareQ8 other_share = share_out(pictures, false, 3 * kMultiprocessors);
  launch(CodeIntra<false>{{}, key_share, other_share, pass}, &StageTimes::reconstruct_us, pictures);
  launch(CodeIntra<true>{{}, key_share, other_share, pass}, &StageTimes::reconstruct_us, pictures);
}

void code_intra(const Pictures& pictures, Pass pass) {
  order_intra(pictures, pass);
  plan_intra(pictures, pass);
  code_planned_intra(pictures, pass);
}

}  // namespace vpipe::gpu::h264
