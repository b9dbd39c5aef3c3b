// Makes a finished picture a `ReferencePicture`. For the half-sample planes (8.4.2.2.1), a thread slides down
// a column four samples wide.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/common/transform.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr int kTaps = 6;

/// Four samples of a row, and the horizontal filter after each, not yet rounded.
struct Row {
  Word samples;
  int filtered[4];

  static VPIPE_DEVICE Row load(const Image& image, int x, int y) {
    Word words[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) words[i] = AlignedColumns(image, x + 4 * (i - 1)).row(y);
    Row result{words[1], {}};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int first = 2 + i;  // It indexes the twelve samples.
      const Word left = simt::funnel_right(words[first / 4], words[first / 4 + 1], 8 * first);
      const Word right = simt::funnel_right(words[first / 4 + 1], words[2], 8 * first);
      result.filtered[i] = simt::add_products(left, signed_bytes(1, -5, 20, 20),
                                              simt::add_products(right, signed_bytes(-5, 1, 0, 0), 0));
    }
    return result;
  }
};

template <class Tap>
VPIPE_DEVICE int six_taps(Tap tap) {
  return tap(0) + tap(5) - 5 * (tap(1) + tap(4)) + 20 * (tap(2) + tap(3));
}

VPIPE_DEVICE int col_zero_flags(const Motion motion) {  // 8.4.1.2.2
  int col_zero = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const MotionVector vector = motion.lists[0][i].used() ? motion.lists[0][i] : motion.lists[1][i];
    if (vector.uses(0) && absolute(vector.x()) <= 1 && absolute(vector.y()) <= 1) col_zero |= 1 << i;
  }
  return col_zero;
}

/// Copies two rows of four samples in each plane.
VPIPE_DEVICE void copy_chroma(const Yuv& picture, const ReferencePicture& planes, int strip) {
  const int x = 4 * (strip % (planes.pitch / 8)) - ReferencePicture::kMargin / 2;
  const int y = 2 * (strip / (planes.pitch / 8)) - ReferencePicture::kMargin / 2;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    word_at(planes.data + planes.chroma_offset(1 + i / 2, x, y + i % 2)) =
        AlignedColumns(picture.plane(1 + i / 2), x).row(y + i % 2);
}

struct Interpolate {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 6;
  static constexpr int kRows = 8;
  using Shared = NoSharedMemory;

  static constexpr int strips(const PictureJob& job) {
    const ReferencePicture planes(nullptr, job.size);
    return job.as_reference == nullptr ? 0 : planes.pitch / 4 * (planes.rows / kRows);
  }
  static constexpr int blocks(const PictureJob& job) { return divide_up(strips(job), kThreads); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= strips(job)) return;
    const ReferencePicture planes(simt::global(job.as_reference), job.size);
    copy_chroma(job.picture, planes, index);
    if (index < job.size.macroblocks())
      planes.col_zero()[index] = col_zero_flags(job.macroblocks[index].motion);
    const Image luma = job.picture.luma;
    const int x = 4 * (index % (planes.pitch / 4)) - ReferencePicture::kMargin;
    const int top = kRows * (index / (planes.pitch / 4)) - ReferencePicture::kMargin;
    Row rows[kRows + kTaps - 1];
#pragma unroll
    for (int i = 0; i < kRows + kTaps - 1; ++i) {
      rows[i] = Row::load(luma, x, top + i - 2);
      if (i < kTaps - 1) continue;
      const Row* window = &rows[i - kTaps + 1];
      const auto out = [&](int plane) -> Word& {
        return word_at(planes.data + planes.offset(plane, x, top + i - kTaps + 1));
      };
      out(0) = window[2].samples;
      out(1) = make_word([&](int k) { return clip_sample((window[2].filtered[k] + 16) >> 5); });
      out(2) = make_word([&](int k) {
        return clip_sample((six_taps([&](int t) { return sample_of(window[t].samples, k); }) + 16) >> 5);
      });
      out(3) = make_word([&](int k) {
        return clip_sample((six_taps([&](int t) { return window[t].filtered[k]; }) + 512) >> 10);
      });
    }
  }
};

}  // namespace

void interpolate(const Pictures& pictures) {
  launch(Interpolate{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::h264
