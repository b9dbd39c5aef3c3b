// Lists the quadrants that have intra coding units, in an order in which each follows all that it predicts
// from. The CTUs go by diagonals, so that many of those near each other in the list can be coded at once.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// A thread takes a CTU.
struct OrderIntra : LeavesGpuIdle {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;
  using Shared = BlockScan<int, kThreads>;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const { return takes_part(job, pass) ? 1 : 0; }

  /// A bit for each quadrant that has an intra coding unit.
  static VPIPE_DEVICE std::uint32_t starts_of(const PictureJob& job, Point corner) {
    std::uint32_t starts = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      starts |= (job.quadrants[4 * job.grid.ctu_at(corner) + i].intra_cells != 0 ? 1U : 0U) << i;
    return starts;
  }

  /// Where intra has taken part of an inter coding unit of 64x64, the other quadrants become units of their
  /// own.
  static VPIPE_DEVICE void divide_remains(const PictureJob& job, Point corner) {
#pragma unroll 1
    for (int i = 0; i < 4 && job.grid.holds(corner, kLog2Ctu); ++i) {
      const Point quadrant = corner.part(i, kLog2Quadrant);
      if (job.cell(quadrant).log2_size != kLog2Ctu) continue;
      for (int k = 0; k < kQuadrantCells; ++k) {
        Cell& cell = job.cell(quadrant.part(k, kLog2MinCu));
        cell.log2_size = kLog2Quadrant;
        cell.partition = Partition::whole;
      }
    }
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& scan) {
    const CtuGrid& grid = job.grid;
    int count = 0;
    for (int first = 0; first < (grid.columns + 2 * (grid.rows - 1)) * grid.rows; first += kThreads) {
      const int row = (first + simt::thread()) % grid.rows;
      const Point corner{((first + simt::thread()) / grid.rows - 2 * row) * (1 << kLog2Ctu), row << kLog2Ctu};
      std::uint32_t starts = grid.contains(corner) ? starts_of(job, corner) : 0;
      if (starts != 0 && !job.intra()) divide_remains(job, corner);
      const auto [before, total] = scan(simt::population(starts), Add{});
      for (int* out = job.intra_order + count + before; starts != 0; starts &= starts - 1)
        *out++ = 4 * grid.ctu_at(corner) + lowest_bit(starts);
      count += total;
    }
    if (simt::thread() != 0) return;
    job.tickets->intra_count = count;
    job.tickets->next_intra = 0;
  }

  Pass pass;
};

}  // namespace

void order_intra(const Pictures& pictures, Pass pass) {
  launch(OrderIntra{{}, pass}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
