#pragma once

// Size can fall off a cliff between two QPs: on a still picture, a slightly finer one recodes everything. But
// it is linear in how many macroblocks get the finer one. So once one attempt was too large and another too
// small, the next gives a band of macroblocks the first one's QP, as many as their own sizes say will fit.

#include "gpu/ratecontrol/size_model.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {

/// Every call is block-wide. This struct is its shared memory.
template <int kThreads>
struct SplitFinder {
  BlockScan<int, kThreads> scan;

  /// Keeps the latest attempt's sizes. `length` scales them to bits.
  static VPIPE_DEVICE void keep_sizes(const RateJob& job, bool too_large) {
    std::uint16_t* const sizes = job.trial_sizes + (too_large ? job.target.macroblocks : 0);
    for (int i = simt::thread(); i < job.target.macroblocks; i += kThreads)
      sizes[i] = job.sizes.macroblocks[i];
    simt::sync_block();
  }

  /// How many macroblocks from `first` on, and round the picture's end, add `extra` bits to the fitting
  /// attempt.
  VPIPE_DEVICE int length(const RateJob& job, const PictureRate& picture, int first, int extra) {
    const int count = job.target.macroblocks;
    const int share = divide_up(count, kThreads);
    const auto sum_of_own = [&](auto term) {
      int sum = 0;
      for (int i = share * simt::thread(); i < minimum(share * (simt::thread() + 1), count); ++i) {
        const int index = first + i < count ? first + i : first + i - count;
        sum += term(picture.skips_rest ? 0 : job.trial_sizes[index], job.trial_sizes[count + index]);
      }
      return sum;
    };
    const auto fitting = scan(sum_of_own([](int size, int) { return size; }), Add{});
    const auto large = scan(sum_of_own([](int, int size) { return size; }), Add{});
    const Bits fitting_scale = (Bits{picture.fitting.bits} << 16) / maximum(fitting.total, 1);
    const Bits large_scale = (Bits{picture.too_large.bits} << 16) / maximum(large.total, 1);
    Bits added = large.before * large_scale - fitting.before * fitting_scale;
    const auto fits = [&](int fitting_size, int large_size) {
      added += large_size * large_scale - fitting_size * fitting_scale;
      return added >> 16 <= extra ? 1 : 0;
    };
    return scan(sum_of_own(fits), Add{}).total;
  }
};

}  // namespace vpipe::gpu
