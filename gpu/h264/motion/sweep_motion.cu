// The sweep gives every macroblock a last turn in raster order, so that what a skip infers is final. After a
// pass over the chessboard, a neighbour could still change it.

#include "gpu/h264/common/launch.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/motion_choice.cuh"

namespace vpipe::gpu::h264 {
namespace {

struct OpenSweep {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return job.sweeps_in(search) ? divide_up(job.size.macroblocks(), kThreads) : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index == 0) reset_rows(job);
    const auto pending = Vectors<2>::of([&](int list) {
      return list == 0 || job.type == PictureType::b ? MotionVector::pending() : MotionVector::none();
    });
    if (index < job.size.macroblocks()) job.fields[1][index].motion = Motion::all(pending);
  }

  int search;
};

/// A warp takes a row.
template <int kLists, class Trial>
struct Sweep : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = Trial::kQuantises ? 16 : 20;

  struct Shared {
    MotionChooser<kLists> chooser;
    Trial trial;
    JobCopy job;
  };

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return job.sweeps_in(search) && job.tries_in(search) == Trial::kQuantises ? job.size.mb_height : 0;
  }

  /// Warp-wide. The macroblock's predecessors come from the final field, and its other neighbours from the
  /// first. `last` is the choice before it in the row.
  static VPIPE_DEVICE void load_neighbourhood(const PictureJob& job, const MbPosition& pos,
                                              const Decision<kLists>& last, Neighbourhood<kLists>& around) {
    const Cell cell{};
    const bool is_left = cell.precedes() && cell.y >= 0 && pos.x > 0;
    const Vectors<kLists> left = shuffle(last.vectors, cell.quadrant());
    const MotionVector* first =
        is_left ? nullptr : cell.in(job.fields[cell.precedes() ? 1 : 0], job.size, pos);
    const auto load = [&] {
      return Vectors<kLists>::of([&](int list) {
        return first != nullptr ? MotionVector{simt::load_relaxed(&first[4 * list].halves)}
                                : MotionVector::outside();
      });
    };
    Vectors<kLists> own = load();
    for (; any(own.list[0] == MotionVector::pending() || own.list[kLists - 1] == MotionVector::pending());
         own = load())
      simt::pause();
    around.set(select(is_left, left, own));
  }

  VPIPE_DEVICE void run(const PictureJob& original, int /*block*/, Shared& shared) const {
    const PictureJob& job = shared.job.of(original);
    const int y = take_rows(job);
    Decision<kLists> last{};
#pragma unroll 1
    for (int x = 0; x < job.size.mb_width; ++x) {
      const MbPosition pos = MbPosition::at(x, y, job);
      last = shared.chooser.sweep(job, pos, shared.trial,
                                  [&] { load_neighbourhood(job, pos, last, shared.chooser.around); });
      Motion& motion = simt::global(job.fields[1])[pos.index].motion;
      if (lane() < 4 * kLists) publish(motion.lists[lane() / 4][lane() % 4], last.vectors.in(lane() / 4));
      simt::sync_warp();
    }
  }

  int search;
};

template <int kLists>
using EstimatingSweep = Sweep<kLists, NoTrial>;
template <int kLists>
using QuantisingSweep = Sweep<kLists, Trial8x8>;

}  // namespace

void sweep_motion(const Pictures& pictures, int search) {
  launch(OpenSweep{search}, &StageTimes::decide_us, pictures);
  launch_for_lists<EstimatingSweep>(&StageTimes::decide_us, pictures, LeavesGpuIdle{}, search);
  launch_for_lists<QuantisingSweep>(&StageTimes::decide_us, pictures, LeavesGpuIdle{}, search);
}

}  // namespace vpipe::gpu::h264
