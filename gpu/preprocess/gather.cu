// Copies a caller's samples into planes of 8 or 16 bits, as gather_job.hpp defines.

#include "gpu/preprocess/gather.hpp"
#include "gpu/runtime/check.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kThreads = 256;

/// Four samples of a row; past its end they repeat the last.
template <SampleType kSamples, bool kWide>
VPIPE_DEVICE void gather_four(const GatherJob& job, const GatherJob::Component& component, int x, int y,
                              int& clipped) {
  const std::uint8_t* row = component.from.origin + y * component.from.y_step;
  const auto code = [&](int i) -> int {
    const std::uint8_t* bytes = row + minimum(x + i, component.columns - 1) * component.from.x_step;
    if (kSamples == SampleType::integer) return *bytes;
    if (kSamples == SampleType::uint16) return word_at<std::uint16_t>(bytes);
    const Word bits =
        kSamples == SampleType::float32 ? word_at(bytes) : widened(word_at<std::uint16_t>(bytes), kSamples);
    const float halves = job.halves(bit_cast<float>(bits));
    clipped += x + i < component.columns && is_clipped(halves) ? 1 : 0;
    return kWide ? wide_code_of(halves, component.black, job.widening) : code_of(halves, component.black);
  };
  std::uint8_t* to = component.to + y * component.pitch;
  if (!kWide) word_at(to + x) = make_word(code);
  for (int i = 0; kWide && i < 4; i += 2)
    word_at(to + 2 * (x + i)) = simt::permute(code(i), code(i + 1), 0x5410);
}

using ClipScan = BlockScan<int, kThreads>;

constexpr int words_of(const GatherJob& job) {
  return divide_up(job.components[0].columns, 4) * job.components[0].rows;
}

/// The work of one of a frame's `blocks`. A thread takes the same word of each component, so that packed ones
/// come from memory once.
template <SampleType kSamples, bool kWide>
VPIPE_DEVICE void gather_part(const GatherJob& job, int block, int blocks, ClipCounts* counts,
                              ClipScan& scan) {
  const int words_in_row = divide_up(job.components[0].columns, 4);
  int clipped = 0;
  for (int i = block * kThreads + simt::thread(); i < words_of(job); i += blocks * kThreads) {
    const int x = 4 * (i % words_in_row);
    const int y = i / words_in_row;
#pragma unroll
    for (const GatherJob::Component& component : job.components) {
      if (x < component.columns && y < component.rows)
        gather_four<kSamples, kWide>(job, component, x, y, clipped);
    }
  }
  if (kSamples == SampleType::integer || kSamples == SampleType::uint16) return;
  const int total = scan(clipped, Add{}).total;
  if (simt::thread() == 0) counts->parts[block] = total;
  if (simt::thread() == 0 && block == 0) counts->used = blocks;
}

template <SampleType kSamples, bool kWide>
__global__ void __launch_bounds__(kThreads) gather_kernel(GatherJob job, int blocks, ClipCounts* counts) {
  __shared__ ClipScan scan;
  simt::wait_for_last_kernel();
  gather_part<kSamples, kWide>(job, simt::block_x(), blocks, counts, scan);
}

struct GatherFrames {
  static constexpr int kThreads = gpu::kThreads;
  static constexpr int kMinBlocks = 4;
  /// Each block's count crosses the bus to the host, so a block takes several rounds of words.
  static constexpr int kWordsPerThread = 8;
  using Shared = ClipScan;

  static constexpr int blocks(const BatchedGatherJob& job) {
    return std::min(divide_up(words_of(job.frame), kWordsPerThread * kThreads), int{ClipCounts::kMaxParts});
  }

  template <SampleType kSamples, bool kWide>
  static VPIPE_DEVICE void run_if_of(const BatchedGatherJob& job, int block, Shared& scan) {
    if (job.frame.samples != kSamples) return;
    const GatherJob frame = job.frame;  // A copy cannot alias the planes.
    gather_part<kSamples, kWide>(frame, block, blocks(job), job.counts, scan);
  }

  template <bool kWide>
  static VPIPE_DEVICE void run_for(const BatchedGatherJob& job, int block, Shared& scan) {
    run_if_of<kWide ? SampleType::uint16 : SampleType::integer, kWide>(job, block, scan);
    run_if_of<SampleType::float16, kWide>(job, block, scan);
    run_if_of<SampleType::bfloat16, kWide>(job, block, scan);
    run_if_of<SampleType::float32, kWide>(job, block, scan);
  }

  VPIPE_DEVICE void run(const BatchedGatherJob& job, int block, Shared& scan) const {
    job.frame.is_wide ? run_for<true>(job, block, scan) : run_for<false>(job, block, scan);
  }
};

template <SampleType kSamples, bool kWide>
void launch_gather(const GatherJob& job, ClipCounts* counts, cudaStream_t stream) {
  const int blocks = minimum(divide_up(words_of(job), kThreads), ClipCounts::kMaxParts);
  check(simt::launch<gather_kernel<kSamples, kWide>>(blocks, 1, kThreads, stream, job, blocks, counts),
        "launch a kernel on the frame's stream");
}

template <bool kWide>
void launch_gather(const GatherJob& job, ClipCounts* counts, cudaStream_t stream) {
  constexpr SampleType kWhole = kWide ? SampleType::uint16 : SampleType::integer;
  if (job.samples == kWhole) launch_gather<kWhole, kWide>(job, counts, stream);
  if (job.samples == SampleType::float16) launch_gather<SampleType::float16, kWide>(job, counts, stream);
  if (job.samples == SampleType::bfloat16) launch_gather<SampleType::bfloat16, kWide>(job, counts, stream);
  if (job.samples == SampleType::float32) launch_gather<SampleType::float32, kWide>(job, counts, stream);
}

}  // namespace

void gather(const GatherJob& job, ClipCounts* counts, cudaStream_t stream) {
  job.is_wide ? launch_gather<true>(job, counts, stream) : launch_gather<false>(job, counts, stream);
}

void gather(const Launch<BatchedGatherJob>& frames) {
  launch(GatherFrames{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
