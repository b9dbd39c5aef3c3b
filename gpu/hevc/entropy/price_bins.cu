// Starts an attempt at a picture: sets the prices at which the quantiser counts bins, and clears the totals.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/entropy/initial_state.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// A thread takes a context.
struct PriceBins : LeavesGpuIdle {
  static constexpr int kThreads = 160;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;
  static_assert(kThreads >= kContextCount);

  static constexpr int blocks(const PictureJob& /*job*/) { return 1; }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& /*shared*/) {
    const int context = simt::thread();
    if (context == 0)
      *job.out.totals = {.qp = job.slice_qp(),
                         .bits = 0,
                         .bytes = 0,
                         .bins = 0,
                         .pooled_bins = 0,
                         .pcm_units = 0,
                         .tiles = 0,
                         .next_tile = 0};
    if (context >= kContextCount) return;
    // Each state makes the less probable value 0.949 times as likely as the one before does.
    constexpr int kWhole = 1 << 15;
    const int state = initial_state(job, context);
    const auto unlikely = static_cast<int>(times_power_of_2(kWhole / 2, -77 * (state / 2) / 4));
    for (int value = 0; value < 2; ++value) {
      const int share = value == state % 2 ? kWhole - unlikely : unlikely;
      job.prices->bits[context][value] =
          static_cast<std::uint16_t>((log2_in_256ths(kWhole) - log2_in_256ths(share) + 2) / 4);
    }
  }
};

}  // namespace

void price_bins(const Pictures& pictures) {
  launch(PriceBins{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
