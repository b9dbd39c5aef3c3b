// Codes the intra macroblocks as a wavefront, a warp to each. A warp plans its macroblock while the wavefront
// is still some way off, and then only reconstructs in order. Warps take macroblocks by ticket, and wait only
// for earlier tickets, which running warps hold; so it cannot deadlock, however few fit on the GPU.

#include "gpu/h264/intra/block_coder.cuh"
#include "gpu/h264/intra/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct WarpMemory {
  IntraPlanner planner;
  CodedBlocks coded;
  BlockScratch<4> scratch4x4;
  BlockScratch<8> scratch8x8;
};

/// Every call is warp-wide.
class PlannedMacroblock {
 public:
  VPIPE_DEVICE PlannedMacroblock(const PictureJob& job, const MbPosition& pos, WarpMemory& memory)
      : job_(job),
        pos_(pos),
        memory_(memory),
        source_(BlockPlace(lane()).load(job.source, pos)),
        empty_(job, pos.index, true, kIntraLambda),
        border_(job, pos, memory.coded.tile),
        plan_(memory.planner.plan(job, pos, source_, empty_, memory.coded.tile)),
        // CAVLC's size is known only at the end.
        sends_early_(job.cabac && job.qp_at(pos.index) >= kLeastEarlyQp &&
                     plan_.bits_q2 <= kCabacLevelBits / 2) {}

  VPIPE_DEVICE void code() {
    border_.open(plan_.size, memory_.coded.frontier);
    const BitsQ2 block_bits_q2 = code_blocks();
    Coded coded = code_whole();
    if (!is_whole()) take_blocks(block_bits_q2, coded);
    if (sends_early_) {
      // The luma has gone out, so it is the chroma that gives way if both do not fit.
      if (simt::group_sum<32>(coded.residual.size()) > kCabacLevelBits && !luma()) {
        coded.residual = empty_;
        coded.samples = coded.prediction;
      }
      if (lane() < kBlocks) border_.send(coded.samples, coded.mode);
    }
    const Block stored =
        coded.residual.store(job_, pos_, header(), Motion::intra(), coded.mode, coded.samples);
    if (!sends_early_ && lane() < kBlocks) border_.send(stored, coded.mode);
  }

 private:
  /// From this QP on, no level is too large to send.
  static constexpr int kLeastEarlyQp = 12;

  /// This lane's block.
  struct Coded {
    Residual residual;
    Block prediction{};
    Block samples{};
    int mode = kIntra4x4Dc;
  };

  static VPIPE_DEVICE bool luma() { return lane() < kLumaBlocks; }
  VPIPE_DEVICE bool is_whole() const { return plan_.size == IntraSize::whole; }

  VPIPE_DEVICE BitsQ2 code_blocks() {
    if (is_whole()) return 0;
    if (plan_.size == IntraSize::blocks8x8)
      return BlockCoder<8>(job_, pos_, memory_.coded, memory_.scratch8x8)
          .run(memory_.planner, border_, sends_early_);
    return BlockCoder<4>(job_, pos_, memory_.coded, memory_.scratch4x4)
        .run(memory_.planner, border_, sends_early_);
  }

  /// Codes the chroma, and with it an Intra 16x16 luma. The neighbours' chroma may come well after their
  /// luma. The luma then goes ahead in a pass of its own, whose result is the same.
  VPIPE_DEVICE Coded code_whole() {
    const bool has_levels = !job_.is_forced_skip(pos_.index);
    for (int step = is_whole() && sends_early_ ? 0 : kChromaStep;; step = kChromaStep) {
      border_.await(step);
      Coded coded{empty_};
      coded.prediction =
          WholePrediction(memory_.coded.tile, pos_).predict(WholePrediction::number(plan_.whole_mode));
      const bool is_last = border_.has(kChromaStep);
      if (has_levels)
        coded.residual.quantise(source_, select(luma() ? is_whole() : is_last, coded.prediction, source_));
      coded.samples = coded.residual.reconstruct(coded.prediction);
      if (simt::group_sum<32>(luma() ? coded.residual.size() : 0) > kCabacLevelBits) sends_early_ = false;
      if (is_last) return coded;
      if (sends_early_ && luma()) border_.send(coded.samples, coded.mode);
    }
  }

  VPIPE_DEVICE void take_blocks(BitsQ2 bits_q2, Coded& coded) const {
    if (!luma()) return;
    const bool is_8x8 = plan_.size == IntraSize::blocks8x8;
    const std::int16_t* levels = memory_.coded.levels + (is_8x8 ? lane() / 4 * 64 + lane() % 4 : 16 * lane());
    coded.residual.replace_luma([&](int i) { return levels[is_8x8 ? 4 * i : i]; });
    if (lane() == 0) coded.residual.account(bits_q2, bits_q2 >= kUnsendableBits);
    coded.samples = memory_.coded.tile.luma(lane());
    coded.mode = memory_.coded.modes[lane()];
  }

  VPIPE_DEVICE Macroblock::Header header() const {
    Macroblock::Header header{};
    header.kind = is_whole() ? MbKind::intra16x16 : MbKind::intra_blocks;
    header.qp = job_.qp_at(pos_.index);
    header.transform_8x8 = plan_.size == IntraSize::blocks8x8;
    header.modes = simt::shuffle(plan_.whole_mode, 0) | simt::shuffle(plan_.whole_mode, kLumaBlocks) << 2;
    return header;
  }

  const PictureJob& job_;
  MbPosition pos_;
  WarpMemory& memory_;
  Block source_;
  Residual empty_;
  Border border_;
  IntraPlan plan_;
  /// Whether its edges go out before it is known to fit, which rules out I_PCM.
  bool sends_early_;
};

struct CodeIntra : LeavesGpuIdle {
  static constexpr int kThreads = 32 * kWarpsPerBlock;
  static constexpr int kMinBlocks = 4;
  using Shared = WarpMemory[kWarpsPerBlock];

  /// With this many, a picture's plans keep ahead of its wavefront.
  static constexpr int wanted_blocks(const PictureJob& job) {
    if (job.effort.intra_in_order) return 0;
    const int sides = job.size.mb_width + job.size.mb_height;
    return minimum(job.type == PictureType::b ? sides / 2 : 4 * sides / 3,
                   divide_up(job.size.macroblocks(), kWarpsPerBlock));
  }

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return divide_up(wanted_blocks(job) * share, 256);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& shared) {
    const int count = job.wavefront.ends()[0];
    if (block * kWarpsPerBlock + warp() >= count) return;
    for (;;) {
      const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(job.wavefront.next_ticket(), 1) : 0, 0);
      if (ticket >= count) return;
      const int index = simt::shuffle(job.wavefront.order()[ticket], 0);
      PlannedMacroblock(job, MbPosition::at(index, job), shared[warp()]).code();
      simt::sync_warp();
    }
  }

  ShareQ8 share;  ///< How much of what it wants each picture gets.
};

}  // namespace

void code_intra(const Pictures& pictures) {
  order_intra(pictures);
  // An H100 holds this many blocks. Shared out, they let all pictures advance at once and seldom wait, where
  // otherwise a few would fill the GPU with waiting warps.
  constexpr int kResidentBlocks = 132 * CodeIntra::kMinBlocks;
  int wanted = 1;
  for (int i = 0; i < pictures.count; ++i) wanted += CodeIntra::wanted_blocks(pictures.begin()[i]);
  launch(CodeIntra{{}, clamp(256 * (kResidentBlocks - pictures.count) / wanted, 1, 256)},
         &StageTimes::reconstruct_us, pictures);
  code_intra_in_order(pictures);
}

}  // namespace vpipe::gpu::h264
