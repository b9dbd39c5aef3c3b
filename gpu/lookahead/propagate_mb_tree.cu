// Each macroblock tells those that it predicts from how much of their error it takes over. The deepest layer
// goes first, so that a B picture passes on what it was told itself. The sums are integers, and so have no
// order.

#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"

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
    const LookAheadBlock& ahead = job.frames.look_ahead_blocks(0)[index];
    const PropagateCost& own = job.frames.propagate_costs(0)[index];
    // An anchor's own worth is not known until its look-ahead is.
    const int weight = layer == 0 ? 256 : 256 + own.from_before + own.from_after;
    const int amount = minimum(weight, 1 << 20) * ahead.inherited[list] >> 8;
    const int x = 16 * (index % size.mb_width) + ((ahead.whole[list].x() + 2) >> 2);
    const int y = 16 * (index / size.mb_width) + ((ahead.whole[list].y() + 2) >> 2);
    for (int i = 0; i < 4; ++i) {
      const int column = (x >> 4) + i % 2;
      const int row = (y >> 4) + i / 2;
      const int overlap = (i % 2 == 0 ? 16 - (x & 15) : x & 15) * (i / 2 == 0 ? 16 - (y & 15) : y & 15);
      if (overlap == 0 || column < 0 || column >= size.mb_width || row < 0 || row >= size.mb_height) continue;
      PropagateCost& to = job.frames.propagate_costs(job.offsets[list])[row * size.mb_width + column];
      simt::atomic_add(layer == 0  ? &to.carried
                       : list == 0 ? &to.from_after
                                   : &to.from_before,
                       (amount * overlap + 128) >> 8);
    }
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
