// Counts the bins of an anchor's levels by context, and turns the counts into the prices by which the next
// anchor's trellis goes. They stay with the reference picture, so they do not depend on what else is in
// flight.

#include "gpu/cabac/states.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/common/tuning.hpp"
#include "gpu/h264/entropy/residual_bins.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr bool learns(const PictureJob& job, Pass pass) {
  return takes_part(job, pass) && job.effort.trellis && job.as_reference != nullptr;
}

/// Takes the place of a `BinWriter`. Bypass bins always take one bit.
struct BinTally {
  BinCounts& counts;

  VPIPE_DEVICE void put(int context, bool value) { simt::atomic_add(&counts.of[context][value ? 1 : 0], 1); }

  VPIPE_DEVICE void unary(int context, int value, int most) {
    simt::atomic_add(&counts.of[context][1], minimum(value, most));
    if (value < most) put(context, false);
  }

  VPIPE_DEVICE void sign(bool /*negative*/) {}
  VPIPE_DEVICE void bypass(Code /*code*/) {}
};

/// A warp takes a macroblock at a time, and a lane each of its blocks.
struct TallyBins {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 2;
  /// So many macroblocks of a large picture are a good enough sample.
  static constexpr int kSample = 2 * kBinCounters * kThreads / 32;
  using Shared = BinCounts;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return learns(job, pass) ? kBinCounters : 0;
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& counts) {
    const int context = simt::thread();
    if (context < kContexts) counts.of[context][0] = counts.of[context][1] = 0;
    simt::sync_block();
    const int sample = minimum(job.size.macroblocks(), kSample);
    for (int i = block + kBinCounters * warp(); i < sample; i += kBinCounters * kThreads / 32) {
      const MacroblockLayer mb(job, i * job.size.macroblocks() / sample);
      BinTally tally{counts};
      if ((sent_places(mb.header) >> lane() & 1) != 0) ResidualBins(mb, lane()).write(tally);
    }
    simt::sync_block();
    for (int value = 0; value < 2 && context < kContexts; ++value)
      job.bin_counts[block].of[context][value] = counts.of[context][value];
  }

  Pass pass;
};

/// A thread takes a context.
struct PriceBins {
  static constexpr int kThreads = 32 * divide_up(kContexts, 32);
  static constexpr int kMinBlocks = 1;
  static constexpr int kMostBitsQ6 = 64 * 8;
  using Shared = NoSharedMemory;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const { return learns(job, pass) ? 1 : 0; }

  /// The chance of a 1 in a P slice's first bin. That of the less probable bin halves in about 13 states.
  static VPIPE_DEVICE ShareQ8 initial_chance(int context, int qp) {
    const int state = initial_state(kContextInit[1][context][0], kContextInit[1][context][1], qp);
    const auto lesser = static_cast<ShareQ8>(times_power_of_2(128, -(state >> 1) * 77 / 4));
    return state % 2 == 0 ? lesser : 256 - lesser;
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& /*shared*/) {
    const int context = simt::thread();
    if (context >= kContexts) return;
    const ShareQ8 chance = initial_chance(context, job.slice_qp());
    int counts_q4[2] = {1 + (256 - chance) * kPriorBins / 16, 1 + chance * kPriorBins / 16};
#pragma unroll 16
    for (int i = 0; i < 2 * kBinCounters; ++i)
      counts_q4[i % 2] += 16 * job.bin_counts[i / 2].of[context][i % 2];
    const int total_q8 = log2_in_256ths(counts_q4[0] + counts_q4[1]);
    BinPrices& prices = *ReferencePicture(job.as_reference, job.size).bin_prices();
    for (int value = 0; value < 2; ++value)
      prices.of[context][value] = minimum((total_q8 - log2_in_256ths(counts_q4[value])) / 4, kMostBitsQ6);
  }

  Pass pass;
};

}  // namespace

void tally_bins(const Pictures& pictures, Pass pass) {
  launch(TallyBins{pass}, &StageTimes::entropy_us, pictures);
}

void price_bins(const Pictures& pictures, Pass pass) {
  launch(PriceBins{pass}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
