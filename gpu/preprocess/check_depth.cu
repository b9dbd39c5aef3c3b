// Looks for a value that a lossless stream's depth cannot hold, which the conversion would cut short unseen.
// A warp reads one row of each plane.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {
namespace {

struct CheckDepth {
  static constexpr int kRows = 8;
  static constexpr int kThreads = 32 * kRows;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const ConvertJob& job) {
    return job.exceeds_depth == nullptr ? 0 : divide_up(job.from.planes[0].rows, kRows);
  }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Shared& /*shared*/) const {
    const int y = kRows * block + warp();
    int bits = 0;
    for (const PlaneConversion& plane : job.from.planes) {
      if (plane.count == 0 || y >= plane.rows) continue;
      const ComponentView& from = job.from.components[plane.first];
      for (int x = lane(); x < plane.columns; x += 32)
        bits |= word_at<std::uint16_t>(from.origin + y * from.y_step + x * from.x_step);
    }
    if (job.from.coding.is_exceeded_by(bits)) simt::store_relaxed(job.exceeds_depth, 1);
  }
};

}  // namespace

void check_depth(const Launch<ConvertJob>& frames) {
  launch(CheckDepth{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
