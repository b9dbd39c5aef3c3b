// Lists the intra macroblocks by depth, so that all of one depth are independent. A depth is the number of a
// diagonal of the slice. With `Effort::intra_in_order`, whose waiting blocks cost more, it is the length of
// the longest chain of intra neighbours that ends in the macroblock.

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/h264/intra/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu::h264 {
namespace {

// These are the limits of level 6.2 (A.3.1).
constexpr int kMostMacroblocks = 139264;
constexpr int kLongestSide = 1055;
constexpr int kMostDiagonals = 2 * kLongestSide + kMostMacroblocks / kLongestSide;

constexpr int kOrderThreads = 32 * Wavefront::kRanks;

/// Every call is block-wide. This struct is its shared memory.
struct Depths {
  Word intra[kMostMacroblocks / 32];
  /// For each row, after an empty one, the depths on the last four diagonals. Each is tagged with its
  /// diagonal's number.
  int recent[1 + kLongestSide][4];
  bool occupied[kMostDiagonals];
  /// The macroblocks of each depth. `place` turns each count into that depth's end in the order.
  int counts[kMostDiagonals + 1];
  BlockScan<int, kOrderThreads> scan;

  static constexpr int diagonals(const Geometry& size) { return size.mb_width + 2 * (size.mb_height - 1); }

  VPIPE_DEVICE bool is_intra(int index) const { return (intra[index / 32] >> index % 32 & 1) != 0; }

  /// The diagonal of x + 2y, with y counted from the top of the slice.
  static VPIPE_DEVICE int diagonal_in_slice(const Geometry& size, const Slicing& slicing, int index) {
    const int y = size.row_of(index);
    return index - y * size.mb_width +
           2 * (slicing.count == 1 ? y : y * slicing.count % slicing.rows / slicing.count);
  }

  template <class Visit>
  VPIPE_DEVICE void for_each_intra(const Geometry& size, Visit visit) const {
    for (int first = 32 * simt::thread(); first < size.macroblocks(); first += 32 * kOrderThreads) {
      for (Word rest = intra[first / 32]; rest != 0;) visit(first + take_last(rest));
    }
  }

  VPIPE_DEVICE void find_intra(const PictureJob& job) {
    constexpr int kAtOnce = 16;  // This many loads are in flight together.
    for (int i = simt::thread(); i <= diagonals(job.size); i += kOrderThreads) counts[i] = 0;
    const int count = job.size.macroblocks();
    const bool is_key = job.intra();
    const int* marks = simt::global(job.wavefront.reconstructed());
    for (int first = 32 * kAtOnce * warp(); first < count; first += kAtOnce * kOrderThreads) {
      int inter[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i)
        inter[i] = is_key ? 0 : marks[minimum(first + 32 * i + lane(), count - 1)];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const Word bits = simt::ballot(first + 32 * i + lane() < count && inter[i] == 0);
        if (lane() == 0) intra[first / 32 + i] = bits;
      }
    }
    simt::sync_block();
  }

  VPIPE_DEVICE void find_occupied(const Geometry size) {
    for (int i = simt::thread(); i < 4 * (1 + size.mb_height); i += kOrderThreads) recent[i / 4][i % 4] = 0;
    for (int i = simt::thread(); i < diagonals(size); i += kOrderThreads) occupied[i] = false;
    simt::sync_block();
    for_each_intra(size, [&](int index) { occupied[diagonal_in_slice(size, {}, index)] = true; });
    simt::sync_block();
  }

  /// Finds the depths along the diagonals of x + 2y. A macroblock's four predecessors lie on the last three.
  VPIPE_DEVICE void measure(const Geometry size, int* depths) {
    find_occupied(size);
    for (int diagonal = 0; diagonal < diagonals(size); ++diagonal) {
      if (!occupied[diagonal]) continue;
      const auto before = [&](int y, int steps) {
        return maximum(recent[1 + y][(diagonal - steps) & 3] - (maximum(diagonal - steps, 0) << 16), 0);
      };
#pragma unroll 1
      for (int y = simt::thread(); y < size.mb_height; y += kOrderThreads) {
        const int x = diagonal - 2 * y;
        if (x < 0 || x >= size.mb_width || !is_intra(y * size.mb_width + x)) continue;
        const int depth =
            1 + maximum(maximum(before(y, 1), before(y - 1, 1)), maximum(before(y - 1, 2), before(y - 1, 3)));
        recent[1 + y][diagonal & 3] = diagonal << 16 | depth;
        depths[y * size.mb_width + x] = depth;
      }
      simt::sync_block();
    }
  }

  template <class DepthOf>
  VPIPE_DEVICE void place(const Geometry size, int* order, DepthOf depth_of) {
    for_each_intra(size, [&](int index) { simt::atomic_add(&counts[depth_of(index)], 1); });
    simt::sync_block();
    int placed = 0;
    for (int first = 0; first <= diagonals(size); first += kOrderThreads) {
      const int depth = first + simt::thread();
      const auto [before, total] = scan(depth <= diagonals(size) ? counts[depth] : 0, Add{});
      if (depth <= diagonals(size)) counts[depth] = placed + before;
      placed += total;
    }
    simt::sync_block();
    for_each_intra(size, [&](int index) { order[simt::atomic_add(&counts[depth_of(index)], 1)] = index; });
    simt::sync_block();
  }

  /// Finds where each rank of blocks may leave, with a warp for each rank. Two blocks stay for each
  /// macroblock of a depth, so that the next depth can load early.
  VPIPE_DEVICE void find_rank_ends(const Geometry size, const Wavefront wavefront) const {
    int end = 0;
    for (int depth = 1 + lane(); depth <= diagonals(size); depth += 32) {
      if (2 * (counts[depth] - counts[depth - 1]) > 1 << warp()) end = counts[depth];
    }
    end = simt::group_max<32>(end);
    if (lane() == 0) wavefront.ends()[warp()] = end;
  }
};

struct OrderIntra : LeavesGpuIdle {
  static constexpr int kThreads = kOrderThreads;
  static constexpr int kMinBlocks = 4;
  using Shared = Depths;

  /// The first block makes the list. The others do for a key picture what `code_inter` does for the rest.
  static constexpr int blocks(const PictureJob& job) {
    return 1 + (job.intra() ? divide_up(job.size.macroblocks(), kThreads) : 0);
  }

  static VPIPE_DEVICE void mark(const PictureJob& job, int index) {
    if (index >= job.size.macroblocks()) return;
    job.wavefront.mark(index, false);
    job.fields[0][index] = {Motion::intra(), 0, 0};
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Depths& depths) {
    if (block != 0) return mark(job, (block - 1) * kThreads + simt::thread());
    const Geometry size = job.size;
    const Slicing slicing = job.slicing;
    int* const chains = job.effort.intra_in_order ? simt::global(job.wavefront.depths()) : nullptr;
    depths.find_intra(job);
    if (chains != nullptr) depths.measure(size, chains);
    depths.place(size, simt::global(job.wavefront.order()), [&](int index) {
      return chains != nullptr ? chains[index] : 1 + Depths::diagonal_in_slice(size, slicing, index);
    });
    depths.find_rank_ends(size, job.wavefront);
    if (simt::thread() == 0) *job.wavefront.next_ticket() = 0;
  }
};

}  // namespace

void order_intra(const Pictures& pictures) {
  launch(OrderIntra{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
