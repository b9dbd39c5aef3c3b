// The sums behind a picture's PSNR.

#include "gpu/backend/sum_squared_errors.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

struct SumSquaredErrors {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = BlockScan<std::uint64_t, kThreads>;

  static constexpr int blocks(const ErrorJob& job) {
    return job.b.data == nullptr ? 0 : ErrorSums::used(job.size);
  }

  /// Of 16 samples, less those past the visible width.
  static VPIPE_DEVICE int error(const ErrorJob& job, int x, int y) {
    const auto a = word_at<Words4>(job.a.at(x, y));
    const auto b = word_at<Words4>(job.b.at(x, y));
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int visible = job.size.width - x - 4 * i;  // even
      const Word mask = visible >= 4 ? 0xffffffff : visible == 2 ? 0xffff : 0;
      sum = simt::add_squared_error(a.word[i] & mask, b.word[i] & mask, sum);
    }
    return sum;
  }

  VPIPE_DEVICE void run(const ErrorJob& job, int block, Shared& scan) const {
    const int columns = job.size.mb_width;
    std::uint64_t own = 0;
    for (int i = block * kThreads + simt::thread(); i < columns * job.size.height;
         i += blocks(job) * kThreads) {
      own += error(job, 16 * (i % columns), i / columns);
    }
    const std::uint64_t sum = scan(own, Add{}).total;
    if (simt::thread() == 0) job.sums->parts[block] = sum;
  }
};

}  // namespace

void sum_squared_errors(const Launch<ErrorJob>& frames) {
  launch(SumSquaredErrors{}, &StageTimes::reduce_us, frames);
}

}  // namespace vpipe::gpu
