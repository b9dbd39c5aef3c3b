// Codes the intra coding units on their true neighbours, as a wavefront. A block of threads takes a quadrant,
// and its warps quantise several modes side by side. Blocks take quadrants by ticket and wait only for
// earlier tickets, so they cannot deadlock. Each macroblock's luma goes out as soon as it is done, and the
// chroma follows.
//
// A lossless picture's neighbours are its source, so no quadrant waits. Each goes by the others' planned
// modes.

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

template <int kWarps>
struct TeamMemory {
  IntraMemory warps[kWarps];
  BitsQ6 costs[kWarps];
  int ticket;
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

  /// Tries the share of the modes that falls to one of so many warps, and returns the best one's cost.
  VPIPE_DEVICE BitsQ6 try_share(int warp, int warps) {
    const int count = use_.chroma ? list_chroma_modes() : list_luma_modes();
    const int share = divide_up(count, warps);
    const int end = minimum(share * (warp + 1), count);
    if (share * warp >= end) return kMaxCost;
    memory_.edges.load(job_, job_.lossless ? job_.source : job_.decoded, use_.log2_size, use_.chroma,
                       use_.chroma ? 1 : 0, [&](int block) {
                         return IntraBlock{use_.chroma ? 1 + block : 0, corner_};
                       });
    const int at_once = Sheet::kSlots >> log2_slots_;
#pragma unroll 1
    for (int first = share * warp; first < end && !quality_.is_forced; first += at_once)
      try_modes(first, minimum(at_once, end - first));
    return cost_;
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
  }

 private:
  VPIPE_DEVICE int most_candidates() const {
    return log2_luma_ == kLog2Quadrant ? job_.effort.large_intra_candidates : job_.effort.intra_candidates;
  }

  /// The plan's modes take turns with the most probable ones. Lane i keeps the bits of candidate i.
  VPIPE_DEVICE int list_luma_modes() {
    const ProbableModes probable(job_, corner_, [&](Point other) {
      const bool is_known = !job_.lossless || other.quadrant() == corner_.quadrant();
      return is_known ? job_.intra_mode(other) : int{job_.shortlist(other).modes[0]};
    });
    const Shortlist shortlist = job_.shortlist(corner_);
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
    bits_ = index < 0 ? kOtherModeBits : index == 0 ? kFirstModeBits : kProbableModeBits;
    return minimum(simt::population(firsts), most_candidates());
  }

  VPIPE_DEVICE int list_chroma_modes() {
    if (lane() <= kChromaFollowsLuma)
      memory_.modes[lane()] =
          static_cast<std::uint8_t>(chroma_mode(chroma_choice(lane()), job_.cell(corner_).modes[0]));
    simt::sync_warp();
    bits_ = lane() == 0 ? kSameChromaBits : kOtherChromaBits;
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
    quantiser.run(0);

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

template <int kWarps>
struct CodeIntra : LeavesGpuIdle {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 16 / kWarps;
  using Shared = TeamMemory<kWarps>;

  /// For each row of CTUs. They are enough for some diagonals to be waiting while one is coded.
  static constexpr int kWorkersInRow = 12;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    const bool is_own = takes_part(job, pass) && (job.effort.large_intra_candidates > 1) == (kWarps > 1);
    if (!is_own) return 0;
    return job.lossless ? job.grid.quadrants() : minimum(kWorkersInRow * job.grid.rows, job.grid.quadrants());
  }

  /// Warp-wide. Each lane watches one macroblock at the left or above.
  static VPIPE_DEVICE void await_neighbours(const PictureJob& job, Point corner, int side, int progress) {
    const int along = 16 * (lane() / 2) - 16;
    const Point other =
        lane() % 2 == 0 ? Point{corner.x - 16, corner.y + along} : Point{corner.x + along, corner.y - 16};
    const bool watches = along < 2 * side && job.grid.contains(other) && other.precedes(corner);
    const int* flag = simt::global(job.intra_progress) + job.grid.macroblock_at(watches ? other : corner);
    while (any(watches && simt::load_relaxed(flag) < progress)) simt::doze();
    simt::fence();
  }

  /// Block-wide. The warp that found the best mode reconstructs it.
  static VPIPE_DEVICE void code_block(BlockCoder coder, Shared& shared) {
    const int own = uniform_warp();
    const BitsQ6 cost = coder.try_share(own, kWarps);
    if (lane() == 0) shared.costs[own] = cost;
    simt::sync_block();
    if (kWarps == 1 || cheapest(shared.costs[lane() % kWarps]).lane == own) coder.reconstruct();
    simt::sync_block();
  }

  /// Block-wide. `sizes` has that of the prediction blocks of this lane's cell, or 0 if it is not intra.
  static VPIPE_DEVICE void code_plane(const PictureJob& job, const Quality& quality, Point corner, int sizes,
                                      bool chroma, Shared& memory) {
    const std::uint32_t cells = simt::ballot(sizes != 0) & 0xffff;
#pragma unroll 1
    for (int block = 0; block < kQuadrantLumaBlocks;) {
      const int planned = simt::shuffle(sizes, block / 4);
      const int log2_size = maximum(planned, planned == 0 || chroma ? kLog2MinCu : kLog2MinTu);
      const int log2_side = maximum(log2_size, 4);
      const Point at = corner.part(block, 2);
      const bool has_intra = (cells >> (block / 16 * 4) & 15) != 0;
      if (has_intra && block % 16 == 0 && !job.lossless) {
        if (uniform_warp() == 0) await_neighbours(job, at, 1 << log2_side, chroma ? 2 : 1);
        simt::sync_block();
      }
      if (planned != 0)
        code_block({job, quality, at, log2_size, chroma, memory.warps[uniform_warp()]}, memory);
      block += parts_in(log2_size, 2);
      if (!has_intra || block % 16 != 0 || simt::thread() >= parts_in(log2_side, 4)) continue;
      simt::fence();
      simt::store_relaxed(job.intra_progress + job.grid.macroblock_at(at.part(lane(), 4)), chroma ? 2 : 1);
    }
  }

  static VPIPE_DEVICE void code(const PictureJob& job, int index, Shared& memory) {
    const Point corner = job.grid.quadrant_corner(index);
    const Quadrant& quadrant = job.quadrants[index];
    const int sizes = (quadrant.intra_cells >> lane() & 1) != 0
                          ? job.cell(corner.part(lane(), kLog2MinCu)).log2_transform
                          : 0;
    const Quality quality(job, corner, kLog2Quadrant, quadrant.qp);
#pragma unroll 1
    for (int chroma = 0; chroma < 2; ++chroma) code_plane(job, quality, corner, sizes, chroma != 0, memory);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& memory) {
    const int count = job.tickets->intra_count;
    if (block >= count) return;
    for (;;) {
      if (simt::thread() == 0) memory.ticket = simt::atomic_add(&job.tickets->next_intra, 1);
      simt::sync_block();
      const int ticket = memory.ticket;
      if (ticket >= count) return;
      code(job, job.intra_order[ticket], memory);
    }
  }

  Pass pass;
};

}  // namespace

void code_intra(const Pictures& pictures, Pass pass) {
  launch(CodeIntra<1>{{}, pass}, &StageTimes::reconstruct_us, pictures);
  launch(CodeIntra<4>{{}, pass}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
