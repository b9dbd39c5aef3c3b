// 8.6.1: a quadrant's QP is sent as a difference from those before it, with its first levels. The coding
// units before those keep the prediction, and deblocking uses that.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// One CTU's quadrants.
class CtuQps {
 public:
  VPIPE_DEVICE CtuQps(const PictureJob& job, int ctu) {
    const Point corner = job.grid.ctu_corner(ctu);
    const bool is_one_unit = job.cell(corner).log2_size == kLog2Ctu;
    const bool has_levels = job.has_levels(corner, kLog2Ctu);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Point at = corner.part(i, kLog2Quadrant);
      own_[i] = job.quadrants[4 * ctu + i];
      counts_[i] = job.grid.contains(at);
      int first = has_levels ? 0 : kQuadrantCells;
      if (!is_one_unit) first = first_coded_unit(job, at, own_[i]);
      own_[i].first_with_qp = static_cast<std::uint8_t>(first);
    }
    sends_qp_ = has_levels;
  }

  VPIPE_DEVICE bool sends_qp() const {
    return sends_qp_;
  }

  /// Takes the QP of the last coding unit before the CTU, and returns that of its own last.
  VPIPE_DEVICE int follow(int previous) {
    constexpr int kTopRight = 5;
    constexpr int kBottomLeft = 10;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int left = i % 2 != 0 ? own_[i & 2].qp_of(kTopRight) : previous;
      const int above = i >= 2 ? own_[i & 1].qp_of(kBottomLeft) : previous;
      own_[i].predicted_qp = static_cast<std::uint8_t>((left + above + 1) >> 1);
      if (counts_[i]) previous = own_[i].qp_of(kQuadrantCells - 1);
    }
    return previous;
  }

  VPIPE_DEVICE void store(Quadrant* quadrants) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) quadrants[i] = own_[i];
  }

 private:
  static VPIPE_DEVICE int first_coded_unit(const PictureJob& job, Point corner, const Quadrant& quadrant) {
    if (!quadrant.has_levels()) return kQuadrantCells;
    const int luma =
        quadrant.coded[0] != 0 ? lowest_bit(quadrant.coded[0]) : 32 + lowest_bit(quadrant.coded[1]);
    const int chroma = lowest_bit((quadrant.coded[2] | quadrant.coded[2] >> 16 | 1U << 15) & 0xffff);
    const Point at = corner.part(
        (quadrant.coded[0] | quadrant.coded[1]) != 0 ? minimum(luma / 4, chroma) : chroma, kLog2MinCu);
    return at.corner(job.cell(at).log2_size).cell();
  }

  Quadrant own_[4];
  bool counts_[4];
  bool sends_qp_;
};

/// A thread takes a CTU. The QP that one leaves seldom depends on the one that it met, so all follow a guess
/// at once, and again until nothing changes.
struct PredictQps : LeavesGpuIdle {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    BlockScan<int, kThreads> scan;
    int left[kThreads];
  };

  static constexpr int blocks(const PictureJob& job) { return job.lossless ? 0 : 1; }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& shared) {
    int carried = job.slice_qp();
    for (int first = 0; first < job.grid.ctus(); first += kThreads) {
      const int ctu = first + simt::thread();
      const bool exists = ctu < job.grid.ctus();
      CtuQps qps(job, exists ? ctu : first);
      const auto [before, last] = shared.scan(exists && qps.sends_qp() ? simt::thread() + 1 : 0, Maximum{});
      for (int previous = carried, changes = 1; changes != 0;) {
        shared.left[simt::thread()] = qps.follow(previous);
        simt::sync_block();
        const int met = before == 0 ? carried : shared.left[before - 1];
        changes = shared.scan(met != previous ? 1 : 0, Add{}).total;
        previous = met;
      }
      if (exists) qps.store(job.quadrants + 4 * ctu);
      if (last != 0) carried = shared.left[last - 1];
    }
  }
};

}  // namespace

void predict_qps(const Pictures& pictures) {
  launch(PredictQps{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::hevc
