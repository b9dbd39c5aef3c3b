// Gives the B pictures that are not matched their look-ahead blocks. One of such a picture's two references
// was matched with the other, across it. Its vectors are scaled as if the motion were steady.

#include "gpu/lookahead/match_costs.cuh"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "src/lookahead/tuning.hpp"

namespace vpipe::gpu {
namespace {

VPIPE_DEVICE MotionVector scaled(MotionVector vector, int times, int over) {
  const int factor_q8 = 256 * times / over;
  const auto scale = [&](int value) {
    return (value * factor_q8 + 128 - (value * factor_q8 < 0 ? 1 : 0)) >> 8;
  };
  return MotionVector::of(scale(vector.x()), scale(vector.y()));
}

struct InferMatches {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const LookAheadJob& job) const {
    return job.is_inferred() && job.layer == layer ? divide_up(job.frames.size.macroblocks(), kThreads) : 0;
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& /*shared*/) const {
    const FrameRing& frames = job.frames;
    const int index = block * kThreads + simt::thread();
    if (index >= frames.size.macroblocks()) return;
    const MbPosition pos = MbPosition::at(index, frames.size);
    const bool later = frames.look_ahead_blocks(job.offsets[1])[index].layer == layer - 1;
    const LookAheadBlock& across = frames.look_ahead_blocks(job.offsets[later ? 1 : 0])[index];

    LookAheadBlock ahead{};
#pragma unroll
    for (int list = 0; list < 2; ++list) {
      ahead.whole[list] =
          scaled(across.whole[later ? 0 : 1], job.offsets[list], later ? -job.span() : job.span());
      // Where the motion is not steady, the block search's coarse vector is the better start.
      const Displacement chained = chain(frames, job.offsets[list], 16 * pos.x + 8, 16 * pos.y + 8);
      for (MotionVector& quadrant : ahead.quadrants[list])
        quadrant = MotionVector::of(4 * chained.x, 4 * chained.y);
    }
    ahead.lists = 3;
    ahead.layer = layer;
    ahead.unpredicted = across.unpredicted * kInferredShare >> 8;
    const ShareQ8 inherited = 255 - ahead.unpredicted;
    ahead.inherited_q8[1] = inherited * later_weight_q6(job.offsets[0], job.offsets[1]) >> 6;
    ahead.inherited_q8[0] = inherited - ahead.inherited_q8[1];
    frames.look_ahead_blocks(0)[index] = ahead;
    frames.propagate_costs(0)[index] = {};
  }

  int layer;
};

}  // namespace

void infer_matches(const Launch<LookAheadJob>& frames) {
  int deepest = 0;
  for (const LookAheadJob& job : frames) deepest = std::max(deepest, job.layer);
  for (int layer = 1; layer <= deepest; ++layer) launch(InferMatches{layer}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
