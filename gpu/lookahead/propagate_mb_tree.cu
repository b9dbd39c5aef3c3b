// Each macroblock tells those that it predicts from how much of their error it takes over. The deepest layer
// goes first, so that a B picture passes on what it was told itself. The sums are integers, so the order of
// the atomic additions does not matter.

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "src/lookahead/mb_tree.hpp"

namespace vpipe::gpu {
namespace {

struct PropagateMbTree {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const LookAheadJob& job) const {
    return job.propagates && job.layer == layer
               ? divide_up(job.lists() * job.frames.size.macroblocks(), kThreads)
               : 0;
  }

  VPIPE_DEVICE void run(const LookAheadJob& job, int block, Shared& /*shared*/) const {
    const Geometry size = job.frames.size;
    const int list = (block * kThreads + simt::thread()) / size.macroblocks();
    const int index = (block * kThreads + simt::thread()) % size.macroblocks();
    if (list >= job.lists()) return;
    propagate(job.frames, job.offsets, layer, list, index,
              [](ShareQ8* cost, ShareQ8 amount) { simt::atomic_add(cost, amount); });
  }

  int layer;
};

}  // namespace

void propagate_mb_tree(const Launch<LookAheadJob>& frames) {
  int deepest = 0;
  for (const LookAheadJob& job : frames) deepest = std::max(deepest, job.layer);
  for (int layer = deepest; layer >= 0; --layer) launch(PropagateMbTree{layer}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
