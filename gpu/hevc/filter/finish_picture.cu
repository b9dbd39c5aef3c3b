// Applies SAO (8.7.3), and writes the result wherever it is read: as the backend's picture, and as a
// reference with its margins and its motion. A thread takes 4x4 samples.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/filter/sample_classes.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

VPIPE_DEVICE void apply_offsets(const PictureJob& job, int plane, Point at, Samples& block) {
  const PlaneView view(job, job.decoded, plane);
  const int shift = plane == 0 ? 0 : 1;
  const Offsets offsets =
      job.effort.sao ? job.offsets[3 * job.grid.ctu_at({at.x << shift, at.y << shift}) + plane] : Offsets{};
  if (offsets.type == Offsets::off) return view.load(at, block);
  const Surroundings around(view, at);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int curvature = around.curvature(i, offsets.place);
    const int band = (band_of(around.sample(i), job.bit_depth) - offsets.place) & 31;
    int offset = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (offsets.type == Offsets::edge ? curvature == Surroundings::curvature_of(k) : band == k)
        offset = offsets.value(k);
    }
    block[i] = clip_to_depth(around.sample(i) + offset, job.bit_depth);
  }
}

/// A block of the margin, at `at`, repeats the edge of the block at `inside`.
VPIPE_DEVICE void repeat_edge(Point at, Point inside, Samples& block) {
#pragma unroll
  for (int i = 0; i < 16; ++i)
    block[i] = at.x < inside.x ? block[i & 12] : at.x > inside.x ? block[i | 3] : block[i];
#pragma unroll
  for (int i = 0; i < 16; ++i)
    block[i] = at.y < inside.y ? block[i & 3] : at.y > inside.y ? block[i | 12] : block[i];
}

VPIPE_DEVICE void store_reference(const PictureJob& job, const ReferencePicture& reference, int plane,
                                  Point at, Samples& block) {
  const int pitch = reference.pitch(plane);
  if (job.deep()) {
#pragma unroll
    for (int y = 0; y < 4; ++y)
      store_four(block + 4 * y, reference.origin<DeepSample>(plane) + ((at.y + y) * pitch + at.x));
#pragma unroll
    for (int& sample : block) sample = sample >> (job.bit_depth - kBitDepth);
  }
#pragma unroll
  for (int y = 0; y < 4; ++y)
    store_four(block + 4 * y, reference.origin<Sample>(plane) + ((at.y + y) * pitch + at.x));
}

struct FinishPicture {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 6;
  using Shared = NoSharedMemory;

  static constexpr int across(int side, int shift) {
    return (side + 2 * ReferencePicture::kMargin) >> 2 >> shift;
  }
  static constexpr int chroma_blocks(const PictureJob& job) {
    return across(job.grid.width, 1) * across(job.grid.height, 1);
  }
  static constexpr int blocks(const PictureJob& job) {
    return job.is_finished() ? divide_up(6 * chroma_blocks(job), kThreads) : 0;
  }

  static VPIPE_DEVICE void keep_motion(const PictureJob& job, const ReferencePicture& reference, Point at) {
    const Motion motion = job.cell(at).motion;
    reference.collocated()[job.grid.macroblock_at(at)] = {
        motion,
        {job.distances[0][motion.lists[0].reference()], job.distances[1][motion.lists[1].reference()]}};
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) {
    int index = block * kThreads + simt::thread();
    const int plane = maximum(index / chroma_blocks(job) - 3, 0);
    if (plane > 2) return;
    if (plane > 0) index %= chroma_blocks(job);
    const int shift = plane == 0 ? 0 : 1;
    const int margin = ReferencePicture::kMargin >> shift;
    const int in_row = across(job.grid.width, shift);
    const Point at{4 * (index % in_row) - margin, 4 * (index / in_row) - margin};
    const Point inside{clamp(at.x, 0, (job.grid.width >> shift) - 4),
                       clamp(at.y, 0, (job.grid.height >> shift) - 4)};
    const bool is_margin = at.x != inside.x || at.y != inside.y;

    Samples samples;
    apply_offsets(job, plane, inside, samples);
    if (job.picture.data != nullptr && !is_margin) PlaneView(job, job.picture, plane).store(at, samples);
    if (job.as_reference == nullptr) return;
    const ReferencePicture reference{simt::global(job.as_reference), job.grid.width, job.grid.height};
    if (is_margin) repeat_edge(at, inside, samples);
    store_reference(job, reference, plane, at, samples);
    if (plane == 0 && !is_margin && at.is_corner(4)) keep_motion(job, reference, at);
  }
};

}  // namespace

void finish_picture(const Pictures& pictures) {
  launch(FinishPicture{}, &StageTimes::deblock_us, pictures);
}

}  // namespace vpipe::gpu::hevc
