// The wavefront of `Effort::intra_in_order`, which makes every choice on reconstructed samples. Blocks take
// macroblocks by ticket, as the warps of code_intra.cu do. The time of one macroblock sets the wavefront's,
// so each of the three sizes of prediction has a warp.

#include "gpu/h264/intra/intra4x4.cuh"
#include "gpu/h264/intra/intra8x8.cuh"
#include "gpu/h264/intra/stages.hpp"
#include "gpu/h264/residual/residual.cuh"
#include "gpu/runtime/kernel.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {
namespace {

/// The size of prediction that a warp tries. The first warp also has the chroma, and stores the result.
enum Size { kWhole, k8x8, k4x4, kSizes };

/// The luma as one size of prediction codes it.
struct SizeTrial {
  IntraTile tile;
  IntraModes modes;
  int cost;  ///< `kMaxCost` if it was not tried, or cannot be sent.
  BitsQ2 bits_q2;
  bool overflow;

  /// Warp-wide.
  template <class Pass>
  VPIPE_DEVICE void finish(int spent, const Pass& pass) {
    const int sum = simt::group_sum<32>(pass.bits_q2);
    const bool overflowed = any(pass.overflow);
    if (lane() != 0) return;
    cost = spent;
    bits_q2 = sum;
    overflow = overflowed;
  }
};

struct Trials {
  SizeTrial sizes[kSizes];
  Intra8x8Coder coder8x8;
  Intra4x4Coder coder4x4;
};

VPIPE_DEVICE void wait_for_neighbours(const PictureJob& job, const MbPosition& pos) {
  const int x = pos.x + (lane() < 3 ? lane() - 1 : -1);
  const int y = pos.y - (lane() < 3 ? 1 : 0);
  const bool watches = lane() < 4 && x >= 0 && x < job.size.mb_width && (lane() == 3 || pos.has_top);
  const int* flag = job.wavefront.reconstructed() + (watches ? y * job.size.mb_width + x : 0);
  // An acquire empties the multiprocessor's cache, so the spin uses relaxed loads.
  while (any(watches && simt::load_relaxed(flag) == 0)) simt::pause();
  if (watches) simt::load_acquire(flag);
  simt::sync_warp();
}

VPIPE_DEVICE void load_neighbours(const PictureJob& job, const MbPosition& pos, SizeTrial& own) {
  wait_for_neighbours(job, pos);
  const int mode = IntraModes::neighbour(job, pos);
  own.tile.load_border(job.unfiltered, pos);
  own.modes.set_neighbour(mode);
  simt::sync_warp();
}

VPIPE_DEVICE void try_blocks(const PictureJob& job, const MbPosition& pos, Trials& work) {
  SizeTrial& own = work.sizes[warp()];
  const bool splits = job.intra() || job.intra_estimates[pos.index].tries_4x4 != 0;
  const bool tries_8x8 = job.transform_8x8 && (splits || job.effort.every_intra_size);
  const bool tries_4x4 = splits && (job.effort.intra_4x4 || !job.transform_8x8);
  if (!(warp() == k4x4 ? tries_4x4 : tries_8x8) || job.is_forced_skip(pos.index)) {
    if (lane() == 0) own.cost = kMaxCost;
    return;
  }
  const Block source = BlockPlace(lane()).load(job.source, pos);
  const int qp = job.qp_at(pos.index);
  const CostModel model(qp, job.bit_price(pos.index));
  const Rounding rounding(kIntraLambda, job.bit_price(pos.index));
  if (warp() == k8x8) {
    Intra8x8Coder::Pass pass(model, own.modes, {qp, rounding});
    work.coder8x8.source.put(source);
    load_neighbours(job, pos, own);
    const int cost = work.coder8x8.run(pos, own.tile, pass);
    own.finish(any(pass.overflow) ? kMaxCost : cost, pass);
  } else {
    const Block indices = kEdgeIndices4x4.of(minimum(lane() % 16, kIntraModes - 1), 0);
    Intra4x4Coder::Pass pass{model, own.modes, {qp, rounding}, indices, job.intra()};
    load_neighbours(job, pos, own);
    const int cost = work.coder4x4.run(pos, source, own.tile, pass);
    own.finish(cost, pass);
  }
}

/// A macroblock's best coding so far, in this lane of the first warp.
struct Best {
  Residual residual;
  Macroblock::Header header{};
  Block samples{};
  int mode = kIntra4x4Dc;
  int luma_cost = 0;

  VPIPE_DEVICE void try_whole(const PictureJob& job, const MbPosition& pos, SizeTrial& own) {
    const Block source = BlockPlace(lane()).load(job.source, pos);
    header.kind = MbKind::intra16x16;
    header.qp = job.qp_at(pos.index);
    const CostModel model(header.qp, job.bit_price(pos.index));
    const bool is_forced_skip = job.is_forced_skip(pos.index);
    load_neighbours(job, pos, own);
    const WholePrediction prediction(own.tile, pos);
    const WholePrediction::Choice whole =
        is_forced_skip ? prediction.flat() : prediction.choose(source, model);
    if (!is_forced_skip) residual.quantise(source, whole.prediction);
    samples = residual.reconstruct(whole.prediction);
    header.modes = simt::shuffle(whole.mode, 0) | simt::shuffle(whole.mode, kLumaBlocks) << 2;
    // At the lowest QPs, 4x4 alone has no level that is too large to send.
    luma_cost = any(lane() < kLumaBlocks && residual.unsendable()) ? kMaxCost : residual.luma_cost();
  }

  /// Takes the luma of the cheaper of Intra 8x8 and 4x4, if that beats Intra 16x16.
  VPIPE_DEVICE void compare(Trials& work) {
    const bool is_8x8 = work.sizes[k8x8].cost <= work.sizes[k4x4].cost;
    SizeTrial& blocks = work.sizes[is_8x8 ? k8x8 : k4x4];
    if (blocks.cost >= minimum(luma_cost, kMaxCost)) return;
    header.kind = MbKind::intra_blocks;
    header.transform_8x8 = is_8x8;
    if (lane() >= kLumaBlocks) return;
    residual.replace_luma([&](int i) {
      return is_8x8 ? work.coder8x8.levels[lane() / 4][4 * i + lane() % 4] : work.coder4x4.levels[lane()][i];
    });
    samples = blocks.tile.luma(lane());
    mode = blocks.modes.at(block_column(lane()), block_row(lane()));
    if (lane() == 0) residual.account(blocks.bits_q2, blocks.overflow);
  }
};

struct CodeIntraInOrder : LeavesGpuIdle {
  static constexpr int kThreads = 32 * kSizes;
  static constexpr int kMinBlocks = 5;

  struct Shared {
    alignas(PictureJob) Word job[sizeof(PictureJob) / 4];  ///< A copy, which an acquire does not evict.
    Trials work;
    int ticket;
  };

  /// There are enough blocks for a P picture's scattered macroblocks, and few enough to leave room for other
  /// kernels.
  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    if (!job.effort.intra_in_order) return 0;
    return minimum(divide_up(job.size.macroblocks(), job.type == PictureType::p ? 24 : 64),
                   job.intra() ? most_for_key : most_for_other);
  }

  VPIPE_DEVICE void run(const PictureJob& original, int block, Shared& shared) const {
    const int count = original.wavefront.ends()[0];
    const int end = original.wavefront.ends()[clamp(highest_bit(block), 0, Wavefront::kRanks - 1)];
    if (end == 0) return;
    const auto take_ticket = [&](const PictureJob& job) {
      if (simt::thread() == kThreads - 1) shared.ticket = simt::atomic_add(job.wavefront.next_ticket(), 1);
      simt::sync_block();
    };
    for (int i = simt::thread(); 4U * i < sizeof(shared.job); i += kThreads)
      shared.job[i] = reinterpret_cast<const Word*>(&original)[i];
    take_ticket(original);
    const auto& job = reinterpret_cast<const PictureJob&>(shared.job);
    for (int ticket = shared.ticket; ticket < count; ticket = shared.ticket) {
      const MbPosition pos = MbPosition::at(job.wavefront.order()[ticket], job);
      Best best{{job, pos.index, true, kIntraLambda}};
      warp() == kWhole ? best.try_whole(job, pos, shared.work.sizes[kWhole])
                       : try_blocks(job, pos, shared.work);
      simt::sync_block();
      if (warp() == kWhole) {
        best.compare(shared.work);
        best.residual.store(job, pos, best.header, Motion::intra(), best.mode, best.samples);
        simt::sync_warp();
        if (lane() == 0) simt::store_release(job.wavefront.reconstructed() + pos.index, 1);
      }
      if (ticket + 1 >= end) return;
      take_ticket(job);
    }
  }

  int most_for_key;
  int most_for_other;
};

}  // namespace

void code_intra_in_order(const Pictures& pictures) {
  // Most blocks of a wavefront wait, and an H100 holds this many. Shared out, they let all pictures advance
  // at once, where otherwise a few would fill the GPU. Key pictures are long, so they leave half for the next
  // batch.
  constexpr int kResidentBlocks = 132 * CodeIntraInOrder::kMinBlocks;
  const PictureJob* const jobs = pictures.host_jobs + pictures.first;
  const auto keys = static_cast<int>(
      std::count_if(jobs, jobs + pictures.count, [](const PictureJob& job) { return job.intra(); }));
  const int for_key = kResidentBlocks / (keys > 1 ? 2 * keys : 1);
  launch(CodeIntraInOrder{{}, maximum(for_key, 1), maximum(kResidentBlocks / pictures.count, 1)},
         &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
