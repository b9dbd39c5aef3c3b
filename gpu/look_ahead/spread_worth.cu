// Each macroblock tells those that it predicts from how much of their error it takes over. The deepest layer
// goes first, so that a B picture passes on what it was told itself. The sums are integers, and so have no
// order.

#include "gpu/common/samples.cuh"
#include "gpu/look_ahead/look_ahead.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

struct SpreadWorth {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const LookJob& job) const {
    return job.spreads && job.layer == layer
               ? divide_up(job.lists() * job.frames.size.macroblocks(), kThreads)
               : 0;
  }

  VPIPE_DEVICE void run(const LookJob& job, int block, Shared& /*shared*/) const {
    const Geometry size = job.frames.size;
    const int list = (block * kThreads + simt::thread()) / size.macroblocks();
    const int index = (block * kThreads + simt::thread()) % size.macroblocks();
    if (list >= job.lists()) return;
    const Lead& lead = job.frames.leads(0)[index];
    const Inflow& own = job.frames.inflows(0)[index];
    // An anchor's own worth is not known until its look-ahead is.
    const int worth = layer == 0 ? 256 : 256 + own.from_before + own.from_after;
    const int amount = minimum(worth, 1 << 20) * lead.inherited[list] >> 8;
    const int x = 16 * (index % size.mb_width) + ((lead.whole[list].x() + 2) >> 2);
    const int y = 16 * (index / size.mb_width) + ((lead.whole[list].y() + 2) >> 2);
    for (int i = 0; i < 4; ++i) {
      const int column = (x >> 4) + i % 2;
      const int row = (y >> 4) + i / 2;
      const int overlap = (i % 2 == 0 ? 16 - (x & 15) : x & 15) * (i / 2 == 0 ? 16 - (y & 15) : y & 15);
      if (overlap == 0 || column < 0 || column >= size.mb_width || row < 0 || row >= size.mb_height) continue;
      Inflow& to = job.frames.inflows(job.offsets[list])[row * size.mb_width + column];
      simt::atomic_add(layer == 0  ? &to.carried
                       : list == 0 ? &to.from_after
                                   : &to.from_before,
                       (amount * overlap + 128) >> 8);
    }
  }

  int layer;
};

}  // namespace

void spread_worth(const Launch<LookJob>& frames) {
  int deepest = 0;
  for (int i = 0; i < frames.count; ++i)
    deepest = std::max(deepest, frames.host_jobs[frames.first + i].layer);
  for (int layer = deepest; layer >= 0; --layer) launch(SpreadWorth{layer}, &StageTimes::cost_us, frames);
}

}  // namespace vpipe::gpu
