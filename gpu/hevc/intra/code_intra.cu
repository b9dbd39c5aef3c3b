// Codes the intra coding units on their true neighbours, as a wavefront. A warp takes a macroblock, or a unit
// of 32x32, and quantises several modes of each block side by side. Warps take them by ticket and wait only
// for earlier tickets, so they cannot deadlock. The luma goes out before the chroma is begun.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/intra/prediction.cuh"
#include "gpu/hevc/transform/quantise.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

constexpr int kMostCandidates = 8;

struct IntraMemory {
  Sheet sheet;
  Edges edges;
  Group best[Sheet::kSlots];  ///< The levels of the best mode so far.
  std::uint8_t modes[kMostCandidates];
};

/// Chooses one block's mode, and reconstructs it. A chroma block is both planes'. Every call is warp-wide.
class BlockCoder {
 public:
  /// `log2_luma` is the size of the luma that the block covers.
  VPIPE_DEVICE BlockCoder(const PictureJob& job, const Quality& quality, Point corner, int log2_luma,
                          bool chroma, IntraMemory& memory)
      : job_(job),
        quality_(quality),
        memory_(memory),
        corner_(corner),
        log2_luma_(log2_luma),
        use_{log2_luma - (chroma ? 1 : 0), chroma, true, 0},
        log2_slots_(2 * (use_.log2_size - 2) + (chroma ? 1 : 0)) {}

  VPIPE_DEVICE void run() {
    memory_.edges.load(job_, job_.decoded, use_.log2_size, use_.chroma, use_.chroma ? 1 : 0, [&](int block) {
      return IntraBlock{use_.chroma ? 1 + block : 0, corner_};
    });
    const int count = use_.chroma ? list_chroma_modes() : list_luma_modes();
    simt::sync_warp();
    const int at_once = minimum(Sheet::kSlots >> log2_slots_, kMostCandidates);
#pragma unroll 1
    for (int first = 0; first < count && !quality_.is_forced; first += at_once)
      try_modes(first, minimum(at_once, count - first));
    reconstruct();
  }

 private:
  VPIPE_DEVICE int most_candidates() const {
    const int most = job_.effort.intra_candidates;
    return maximum(log2_luma_ == 5 ? most * 3 / 8 : log2_luma_ == 4 ? minimum(most, job_.knob[28]) : most, 1);
  }

  /// The plan's modes take turns with the most probable ones. Lane i keeps the bits of candidate i.
  VPIPE_DEVICE int list_luma_modes() {
    const ProbableModes probable(job_, corner_);
    const Shortlist shortlist =
        job_.shortlists[kQuadrantLumaBlocks * job_.grid.quadrant_at(corner_) + corner_.block()];
    const int place = lane() / 2;
    const int planned = place == 0   ? shortlist.modes[0]
                        : place == 1 ? shortlist.modes[1]
                        : place == 2 ? shortlist.modes[2]
                                     : int{kPlanar};
    const int likely = place == 0   ? probable.modes[0]
                       : place == 1 ? probable.modes[1]
                       : place == 2 ? probable.modes[2]
                                    : int{kDc};
    const int mode = lane() % 2 == 0 && !quality_.is_forced ? planned : likely;
    const bool is_first = lowest_bit(simt::match(mode)) == lane();
    const std::uint32_t firsts = simt::ballot(is_first);
    if (is_first)
      memory_.modes[simt::population(firsts & ((1U << lane()) - 1))] = static_cast<std::uint8_t>(mode);
    simt::sync_warp();
    const int index = probable.index_of(memory_.modes[lane() % kMostCandidates]);
    bits_ = index < 0 ? 64 * 5 + 90 : index == 0 ? 64 + 44 : 128 + 44;
    return minimum(simt::population(firsts), most_candidates());
  }

  VPIPE_DEVICE int list_chroma_modes() {
    if (lane() <= kChromaFollowsLuma)
      memory_.modes[lane()] =
          static_cast<std::uint8_t>(chroma_mode(chroma_choice(lane()), job_.cell(corner_).modes[0]));
    bits_ = lane() == 0 ? 16 : 64 * 2 + 160;
    return job_.has_chroma ? minimum(most_candidates() + 1, kChromaFollowsLuma + 1) : 1;
  }

  static constexpr int chroma_choice(int candidate) {
    return candidate == 0 ? kChromaFollowsLuma : candidate - 1;
  }

  /// The place of a slot of the sheet, which counts from the first slot of its candidate.
  VPIPE_DEVICE BlockSite site(int slot) const {
    const int block = use_.chroma ? kQuadrantLumaBlocks + 16 * (slot / use_.block_slots()) + corner_.cell()
                                  : corner_.block();
    return {corner_.corner(kLog2Quadrant), block + slot % use_.block_slots()};
  }

  VPIPE_DEVICE void predict(int slot, int mode, Samples& block) const {
    IntraPredictor(memory_.edges, slot >> 2 * (use_.log2_size - 2), use_.log2_size, use_.chroma,
                   job_.bit_depth, Point{}.part(slot - use_.first_of(slot), 2))
        .predict(mode, block);
  }

  VPIPE_DEVICE void try_modes(int first, int count) {
    use_.slots = bit_run(0, count << log2_slots_);
    simt::sync_warp();
    use_.for_each_slot([&](int slot) {
      const int own = slot & ((1 << log2_slots_) - 1);
      const int mode = memory_.modes[first + (slot >> log2_slots_)];
      Samples block;
      Samples predicted;
      PlaneView(job_, job_.source, site(own).plane).load(site(own).at, block);
      predict(own, mode, predicted);
#pragma unroll
      for (int i = 0; i < 16; ++i) block[i] -= predicted[i];
      put_samples(memory_.sheet, use_, slot, block);
      memory_.sheet.scans[slot] = intra_scan(mode, use_.log2_size, use_.chroma);
    });
    transform<false>(job_, memory_.sheet, use_);
    Quantiser quantiser(job_, quality_, memory_.sheet, use_);
    quantiser.run(use_.chroma ? job_.knob[29] : job_.knob[30]);

    BitsQ6 cost = kMaxCost;
    if (lane() >= first && lane() < first + count) {
      const BitsQ6* costs = memory_.sheet.cost + ((lane() - first) << log2_slots_);
      cost = bits_ + costs[0] + (use_.chroma ? costs[use_.block_slots()] : 0);
    }
    const Cheapest winner = cheapest(cost);
    if (winner.cost >= cost_) return;
    const int start = (winner.lane - first) << log2_slots_;
    cost_ = winner.cost;
    winner_ = winner.lane;
    coded_ = quantiser.keep(bit_run(start, 1 << log2_slots_), memory_.best, start) >> start;
  }

  VPIPE_DEVICE void reconstruct() {
    const int mode = memory_.modes[winner_];
    use_.slots = bit_run(0, 1 << log2_slots_);
    simt::sync_warp();
    use_.for_each_slot(
        [&](int slot) { memory_.sheet.scans[slot] = intra_scan(mode, use_.log2_size, use_.chroma); });
    if (coded_ != 0) decode_levels(job_, quality_, memory_.sheet, use_, memory_.best, coded_);
    use_.for_each_slot([&](int slot) {
      Samples block;
      Samples residual = {};
      predict(slot, mode, block);
      if (coded_ != 0) get_samples(memory_.sheet, use_, slot, residual);
#pragma unroll
      for (int i = 0; i < 16; ++i) block[i] = clip_to_depth(block[i] + residual[i], job_.bit_depth);
      PlaneView(job_, job_.decoded, site(slot).plane).store(site(slot).at, block);
      if ((coded_ >> slot & 1) != 0) store_group(slot);
    });
    store_mode(mode);
    simt::sync_warp();
  }

  VPIPE_DEVICE void store_group(int slot) const {
    const int quadrant = job_.grid.quadrant_at(corner_);
    const int block = site(slot).block;
    simt::global(job_.groups)[kQuadrantBlocks * quadrant + block] = memory_.best[slot];
    simt::atomic_or(&job_.quadrants[quadrant].coded[block / 32], 1U << block % 32);
  }

  VPIPE_DEVICE void store_mode(int mode) const {
    for (int i = lane(); i < parts_in(log2_luma_, 2); i += 32) {
      const Point at = corner_.part(i, 2);
      if (!use_.chroma) job_.cell(at).modes[at.block() % 4] = static_cast<std::uint8_t>(mode);
      if (use_.chroma && i % 4 == 0)
        job_.cell(at).chroma_choice = static_cast<std::uint8_t>(chroma_choice(winner_));
    }
  }

  const PictureJob& job_;
  const Quality& quality_;
  IntraMemory& memory_;
  Point corner_;
  int log2_luma_;
  SheetUse use_;
  int log2_slots_;  ///< That of the slots of one candidate.
  BitsQ6 bits_ = 0;
  BitsQ6 cost_ = kMaxCost;
  int winner_ = 0;
  std::uint64_t coded_ = 0;
};

struct CodeIntra : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 12;
  using Shared = IntraMemory;

  /// These are enough for some diagonals to be waiting while one is coded.
  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return takes_part(job, pass) ? minimum(16 * job.grid.rows * (job.intra() ? 2 : 1), job.size.macroblocks())
                                 : 0;
  }

  /// Warp-wide. Each lane watches one macroblock at the left or above.
  static VPIPE_DEVICE void await_neighbours(const PictureJob& job, Point corner, int side, int progress) {
    const int along = 16 * (lane() / 2) - 16;
    const Point other =
        lane() % 2 == 0 ? Point{corner.x - 16, corner.y + along} : Point{corner.x + along, corner.y - 16};
    const bool watches = along < 2 * side && job.grid.contains(other) && other.precedes(corner);
    const int* flag = simt::global(job.intra_progress) + job.grid.macroblock_at(watches ? other : corner);
    while (any(watches && simt::load_relaxed(flag) < progress)) simt::pause();
    simt::fence();
    simt::sync_warp();
  }

  static VPIPE_DEVICE void code(const PictureJob& job, Point corner, Shared& memory) {
    const Cell& own = job.cell(corner.part(lane() % 4, kLog2MinCu));
    const int sizes = own.intra() ? own.log2_transform : 0;
    const int log2_side = maximum(simt::shuffle(sizes, 0), 4);
    const Quality quality(job, corner, kLog2Quadrant, job.quadrant(corner).qp);
#pragma unroll 1
    for (int chroma = 0; chroma < 2; ++chroma) {
      await_neighbours(job, corner, 1 << log2_side, 1 + chroma);
#pragma unroll 1
      for (int block = 0; block < 16;) {
        const int planned = simt::shuffle(sizes, block / 4);
        const int log2_size = maximum(planned, planned == 0 || chroma != 0 ? kLog2MinCu : kLog2MinTu);
        if (planned != 0)
          BlockCoder(job, quality, corner.part(block, 2), log2_size, chroma != 0, memory).run();
        block += parts_in(log2_size, 2);
      }
      simt::fence();
      simt::sync_warp();
      if (lane() < parts_in(log2_side, 4))
        simt::store_relaxed(job.intra_progress + job.grid.macroblock_at(corner.part(lane(), 4)), 1 + chroma);
    }
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& memory) {
    const int count = job.tickets->intra_count;
    if (block >= count) return;
    for (;;) {
      const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(&job.tickets->next_intra, 1) : 0, 0);
      if (ticket >= count) return;
      const int index = job.intra_order[ticket];
      const int row = job.size.row_of(index);
      code(job, {16 * (index - row * job.size.mb_width), 16 * row}, memory);
    }
  }

  Pass pass;
};

}  // namespace

void code_intra(const Pictures& pictures, Pass pass) {
  launch(CodeIntra{{}, pass}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
