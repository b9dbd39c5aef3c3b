// Lists the intra macroblocks by their diagonal in the slice. Those of one diagonal are independent.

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

constexpr int kOrderThreads = 256;

/// Every call is block-wide. This struct is its shared memory.
struct Diagonals {
  Word intra[kMostMacroblocks / 32];
  /// The macroblocks of each diagonal. `place` turns each count into that diagonal's end in the order.
  int counts[kMostDiagonals];
  BlockScan<int, kOrderThreads> scan;

  static constexpr int diagonals(const Geometry& size) { return size.mb_width + 2 * (size.mb_height - 1); }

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
    for (int i = simt::thread(); i < diagonals(job.size); i += kOrderThreads) counts[i] = 0;
    const int count = job.size.macroblocks();
    const bool is_key = job.intra();
    const int* marks = simt::global(job.wavefront.inter());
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

  /// Returns how many there are.
  VPIPE_DEVICE int place(const Geometry size, const Slicing slicing, int* order) {
    const auto take_place = [&](int index) {
      return simt::atomic_add(&counts[diagonal_in_slice(size, slicing, index)], 1);
    };
    for_each_intra(size, take_place);
    simt::sync_block();
    int placed = 0;
    for (int first = 0; first < diagonals(size); first += kOrderThreads) {
      const int diagonal = first + simt::thread();
      const auto [before, total] = scan(diagonal < diagonals(size) ? counts[diagonal] : 0, Add{});
      if (diagonal < diagonals(size)) counts[diagonal] = placed + before;
      placed += total;
    }
    simt::sync_block();
    for_each_intra(size, [&](int index) { order[take_place(index)] = index; });
    return placed;
  }
};

struct OrderIntra : LeavesGpuIdle {
  static constexpr int kThreads = kOrderThreads;
  static constexpr int kMinBlocks = 4;
  using Shared = Diagonals;

  /// The first block makes the list. The others do for a key picture what `predict_inter` does for the rest.
  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    if (!takes_part(job, pass)) return 0;
    return 1 + (job.intra() ? divide_up(job.size.macroblocks(), kThreads) : 0);
  }

  static VPIPE_DEVICE void mark(const PictureJob& job, int index) {
    if (index >= job.size.macroblocks()) return;
    job.wavefront.mark(index, false);
    job.fields[0][index] = {Motion::intra(), 0, 0};
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Diagonals& diagonals) {
    if (block != 0) return mark(job, (block - 1) * kThreads + simt::thread());
    diagonals.find_intra(job);
    const int count = diagonals.place(job.size, job.slicing, simt::global(job.wavefront.order()));
    if (simt::thread() != 0) return;
    *job.wavefront.count() = count;
    *job.wavefront.next_ticket() = 0;
  }

  Pass pass;
};

}  // namespace

void order_intra(const Pictures& pictures, Pass pass) {
  launch(OrderIntra{{}, pass}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::h264
