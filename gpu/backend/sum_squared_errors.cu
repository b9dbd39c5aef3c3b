// The sums behind a picture's PSNR.

#include "gpu/backend/sum_squared_errors.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/deep_samples.cuh"

namespace vpipe::gpu {
namespace {

/// Adds the squared errors of the first `visible` of four samples, which are an even number.
VPIPE_DEVICE int add_visible_error(Word a, Word b, int visible, int sum) {
  const Word mask = visible >= 4 ? 0xffffffff : visible == 2 ? 0xffff : 0;
  return simt::add_squared_error(a & mask, b & mask, sum);
}

VPIPE_DEVICE int add_visible_error(DeepFour a, DeepFour b, int visible, int sum) {
  return add_squared_error(
      a, {{visible >= 2 ? b.pairs[0] : a.pairs[0], visible >= 4 ? b.pairs[1] : a.pairs[1]}}, sum);
}

template <class T>
struct SumSquaredErrors {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const ErrorJob& job) {
    return job.b.data == nullptr || !job.b.holds<T>() ? 0 : ErrorSums::used(job.size);
  }

  /// Of 16 samples, less those past the visible width.
  static VPIPE_DEVICE int error(const ErrorJob& job, int x, int y) {
    struct alignas(16) Sixteen {
      Four<T> fours[4];
    };
    const auto a = *reinterpret_cast<const Sixteen*>(job.a.as<T>().luma.at(x, y));
    const auto b = *reinterpret_cast<const Sixteen*>(job.b.as<T>().luma.at(x, y));
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sum = add_visible_error(a.fours[i], b.fours[i], job.size.width - x - 4 * i, sum);
    return sum;
  }

  VPIPE_DEVICE void run(const ErrorJob& job, int block, Shared& scan) const {
    const int columns = job.size.mb_width;
    std::uint64_t own = 0;
    for (int i = block * kThreads + simt::thread(); i < columns * job.size.height;
         i += ErrorSums::used(job.size) * kThreads) {
      own += error(job, 16 * (i % columns), i / columns);
    }
    const std::uint64_t sum = scan(own, Add{}).total;
    if (simt::thread() == 0) job.sums->parts[block] = sum;
  }
};

}  // namespace

void sum_squared_errors(const Launch<ErrorJob>& frames) {
  launch(SumSquaredErrors<Sample>{}, &StageTimes::reduce_us, frames);
  launch(SumSquaredErrors<DeepSample>{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
