// Makes the CABAC bins of every quadrant at once. Contexts depend on syntax elements, never on the coder, so
// any quadrant can go first, and the bins go into the picture's pool in whatever order they finish.

#include "gpu/hevc/entropy/binarise.cuh"

#include "gpu/hevc/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

struct Binarise {
  static constexpr int kThreads = 64;
  static constexpr int kMinBlocks = 12;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return job.grid.quadrants() / (kThreads / 32); }

  /// Rate control gets each macroblock's size in bins, as an even share of its quadrant's.
  static VPIPE_DEVICE void record(const PictureJob& job, int quadrant, int first, int count) {
    if (lane() < kUnitsInQuadrant) {
      const int start = QuadrantBins::unit_start(lane(), count);
      job.out.bin_ranges[kUnitsInQuadrant * quadrant + lane()] = {
          first < 0 ? -1 : first + start,
          static_cast<std::int16_t>(QuadrantBins::unit_start(lane() + 1, count) - start), 0};
    }
    const Point at = job.grid.quadrant_corner(quadrant).part(lane(), 4);
    if (lane() < 4 && job.sizes.macroblocks != nullptr && job.grid.contains(at))
      job.sizes.macroblocks[job.grid.macroblock_at(at)] = static_cast<std::uint16_t>(count / 4);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) {
    const int quadrant = kThreads / 32 * block + uniform_warp();
    const Point corner = job.grid.quadrant_corner(quadrant);
    const bool is_silent =
        !job.grid.contains(corner) ||
        (quadrant % 4 != 0 && job.cell(corner).log2_size == kLog2Ctu && !job.has_levels(corner, kLog2Ctu));
    if (is_silent) return record(job, quadrant, 0, 0);
    QuadrantBins::run(job, quadrant, [&](int count, int merged) {
      SliceTotals& totals = *job.out.totals;
      const int hidden = simt::group_sum<32>(merged);
      if (lane() == 0 && hidden != 0) simt::atomic_add(&totals.bins, hidden);
      const int first = simt::shuffle(lane() == 0 ? simt::atomic_add(&totals.pooled_bins, count) : 0, 0);
      const bool fits = first + count <= job.out.bin_room;
      record(job, quadrant, fits ? first : -1, count);
      return fits ? BinWindow{simt::global(job.out.bins) + first, 0, count} : BinWindow{};
    });
  }
};

}  // namespace

void binarise(const Pictures& pictures) {
  launch(Binarise{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::hevc
