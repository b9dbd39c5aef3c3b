// Starts an attempt at a picture: sets the prices at which the quantiser counts bins, and clears the totals.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/entropy/initial_state.cuh"
#include "gpu/hevc/transform/scans.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// A thread takes a context.
struct PriceBins : LeavesGpuIdle {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;
  static_assert(kThreads >= kContextCount);

  static constexpr int blocks(const PictureJob& /*job*/) { return 1; }

  static VPIPE_DEVICE void price_context(const PictureJob& job, int context) {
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

  static VPIPE_DEVICE void price_last_position(BinPrices& prices, int plane, int index, int axis) {
    const int log2_size = highest_bit(index);
    if (log2_size < kLog2MinTu || log2_size + plane > kLog2MaxTu) return;
    const LastCoordinate coordinate(index - (1 << log2_size));
    BitsQ6 bits = 64 * coordinate.suffix_bits;
    coordinate.for_each_bin(axis == 0 ? kLastX : kLastY, log2_size, plane != 0,
                            [&](int context, bool value) { bits += prices.bits[context][value ? 1 : 0]; });
    prices.last_bits[plane][index][axis] = static_cast<std::uint16_t>(bits);
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& /*shared*/) {
    const int own = simt::thread();
    if (own == 0) {
      *job.out.totals = {};
      job.out.totals->qp = job.slice_qp();
    }
    if (own < kContextCount) price_context(job, own);
    simt::sync_block();
    price_last_position(*job.prices, own / 128, own / 2 % 64, own % 2);
  }
};

}  // namespace

void price_bins(const Pictures& pictures) {
  launch(PriceBins{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
