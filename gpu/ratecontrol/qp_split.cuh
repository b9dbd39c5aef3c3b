#pragma once

// A picture's size can fall off a cliff between two QPs: on a still picture, a slightly finer QP recodes
// everything. But the size is linear in how many macroblocks get the finer QP. So once one attempt was too
// large and another too small, the next gives the finer QP to a `QpSplit` of as many macroblocks as their own
// sizes say will fit.

#include "gpu/ratecontrol/size_model.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {

/// Every call is block-wide. This struct is its shared memory.
template <int kThreads>
struct SplitFinder {
  BlockScan<int, kThreads> scan;

  /// Keeps the macroblocks' sizes in the latest attempt. `length` scales them to bits.
  static VPIPE_DEVICE void keep_sizes(const RateJob& job, bool too_large) {
    std::uint16_t* const sizes = job.trial_sizes + (too_large ? job.target.macroblocks : 0);
    for (int i = simt::thread(); i < job.target.macroblocks; i += kThreads)
      sizes[i] = job.sizes.macroblocks[i];
    simt::sync_block();
  }

  /// How many macroblocks from `first` on can take the finer QP, and add at most `extra` bits to the attempt
  /// that fitted.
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
    const Bits fitting_scale_q16 = (Bits{picture.fitting.bits} << 16) / maximum(fitting.total, 1);
    const Bits large_scale_q16 = (Bits{picture.too_large.bits} << 16) / maximum(large.total, 1);
    Bits added = large.before * large_scale_q16 - fitting.before * fitting_scale_q16;
    const auto fits = [&](int fitting_size, int large_size) {
      added += large_size * large_scale_q16 - fitting_size * fitting_scale_q16;
      return added >> 16 <= extra ? 1 : 0;
    };
    return scan(sum_of_own(fits), Add{}).total;
  }
};

}  // namespace vpipe::gpu
