// Draws a frame's stamp over its picture, as stamp.hpp defines. A thread draws 2x2 pixels.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

VPIPE_TABLE Font kDeviceFont = kFont;

template <class T>
struct DrawStamp {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int quads(const Stamp& stamp) { return stamp.width * stamp.height / 4; }
  static constexpr int blocks(const ConvertJob& job) {
    return job.to.holds<T>() ? divide_up(quads(job.stamp), kThreads) : 0;
  }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Shared& /*shared*/) const {
    const Stamp& stamp = job.stamp;
    const int quad = block * kThreads + simt::thread();
    if (quad >= quads(stamp)) return;
    const int x = quad % (stamp.width / 2);
    const int y = quad / (stamp.width / 2);
    const BasicYuv<T> to = job.to.as<T>();
    for (int i = 0; i < 4; ++i)
      *to.luma.at(2 * x + i % 2, 2 * y + i / 2) = stamp.luma_at(kDeviceFont, 2 * x + i % 2, 2 * y + i / 2);
    for (int plane = 1; plane < 3; ++plane) *to.plane(plane).at(x, y) = stamp.chroma;
  }
};

}  // namespace

void draw_stamps(const Launch<ConvertJob>& frames) {
  launch(DrawStamp<Sample>{}, &StageTimes::filter_us, frames);
  launch(DrawStamp<DeepSample>{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
