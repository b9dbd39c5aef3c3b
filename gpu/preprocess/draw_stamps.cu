// Draws a frame's stamp over its picture, as stamp.hpp defines. A thread draws 2x2 pixels.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

VPIPE_TABLE Font kDeviceFont = kFont;

struct DrawStamp {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int quads(const Stamp& stamp) { return stamp.width * stamp.height / 4; }
  static constexpr int blocks(const ConvertJob& job) { return divide_up(quads(job.stamp), kThreads); }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Shared& /*shared*/) const {
    const Stamp& stamp = job.stamp;
    const int quad = block * kThreads + simt::thread();
    if (quad >= quads(stamp)) return;
    const int x = quad % (stamp.width / 2);
    const int y = quad / (stamp.width / 2);
    for (int i = 0; i < 4; ++i)
      *job.to.luma.at(2 * x + i % 2, 2 * y + i / 2) =
          stamp.luma_at(kDeviceFont, 2 * x + i % 2, 2 * y + i / 2);
    for (int plane = 1; plane < 3; ++plane) *job.to.plane(plane).at(x, y) = Stamp::kChroma;
  }
};

}  // namespace

void draw_stamps(const Launch<ConvertJob>& frames) {
  launch(DrawStamp{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
