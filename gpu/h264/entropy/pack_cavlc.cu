// slice_data (7.3.4) with CAVLC: scans give each macroblock its skip run and its position, and then all are
// copied there.

#include "gpu/h264/common/pcm.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/entropy/slice_header.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// What some macroblocks do to the bit position. I_PCM aligns it, so they do not simply add.
struct Advance {
  int bits;
  int aligned_bits;  ///< The bits after the first alignment, or 0 if there is none.

  [[nodiscard]] constexpr int from(int position) const {
    return aligned_bits == 0 ? position + bits : byte_aligned(position + bits) + aligned_bits;
  }

  /// This advance followed by `next`.
  constexpr Advance operator+(const Advance& next) const {
    return aligned_bits == 0 ? Advance{bits + next.bits, next.aligned_bits}
                             : Advance{bits, next.from(aligned_bits)};
  }
};

VPIPE_DEVICE Code skip_run_code(const PictureJob& job, int run) {
  return job.intra() ? Code{} : ue(run);
}

/// One block places the picture's slices in turn. It also clears them, and writes what comes before and after
/// the macroblocks.
struct Place : LeavesGpuIdle {
  static constexpr int kThreads = 512;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    BlockScan<int, kThreads> last_coded;
    BlockScan<Advance, kThreads> advance;
  };

  static constexpr int blocks(const PictureJob& job) { return job.cabac ? 0 : 1; }

  /// Calls `visit(placement, skip_run)` for this thread's coded macroblocks. `next` is the index after the
  /// last coded macroblock before them, and the result is the index after their last.
  template <class Visit>
  static VPIPE_DEVICE int for_each_coded(const PictureJob& job, int slice, int next, Visit visit) {
    const int start = job.slicing.first(slice);
    const int end = job.slicing.first(slice + 1);
    const int share = divide_up(end - start, kThreads);
    const int first = start + share * simt::thread();
    next = maximum(next, start);
    for (int i = first; i < minimum(first + share, end); ++i) {
      if (job.placements[i].bits == 0) continue;
      visit(job.placements[i], i - next);
      next = i + 1;
    }
    return next;
  }

  static VPIPE_DEVICE Advance advance_of(const PictureJob& job, const Placement& placement, int skip_run) {
    return {skip_run_code(job, skip_run).length + placement.bits, placement.pcm != 0 ? kPcmBits : 0};
  }

  /// Block-wide. Returns the bit position after the slice.
  static VPIPE_DEVICE int place_slice(const PictureJob& job, int slice, int start, Shared& shared) {
    const SliceStart header(job, slice);
    const auto next = shared.last_coded(for_each_coded(job, slice, 0, [](Placement&, int) {}), Maximum{});
    Advance own{};
    for_each_coded(job, slice, next.before,
                   [&](Placement& placement, int run) { own = own + advance_of(job, placement, run); });
    const auto advance = shared.advance(own, Add{});
    int position = advance.before.from(start + header.bits());
    for_each_coded(job, slice, next.before, [&](Placement& placement, int run) {
      placement = {placement.bits, placement.pcm, run, position};
      position = advance_of(job, placement, run).from(position);
    });

    const int last_run = job.slicing.first(slice + 1) - next.total;
    const Code last_code = last_run > 0 ? ue(last_run) : Code{};
    BitPlacer trailer{job.out.rbsp, advance.total.from(start + header.bits())};
    const int end = byte_aligned(trailer.position + last_code.length + 1);
    if (!job.out.has_room(end)) return end;
    for (int i = divide_up(start, 128) + simt::thread(); 128 * i < end; i += kThreads)
      reinterpret_cast<Words4*>(job.out.rbsp)[i] = {};
    simt::sync_block();
    header.write(start, [&](int at, Code code) { BitPlacer{job.out.rbsp, at}.put(code); });
    if (simt::thread() != 0) return end;
    trailer.put(last_code);
    trailer.put({1, 1});  // rbsp_stop_one_bit
    return end;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& shared) const {
    int position = 0;
    for (int slice = 0; slice < job.slicing.count; ++slice)
      position = place_slice(job, slice, position, shared);
    if (simt::thread() == 0) job.out.totals->bits = position;
  }
};

/// Most macroblocks have a few words, so each gets a few threads.
struct Copy {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  static constexpr int kTeam = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? 0 : divide_up(kTeam * job.size.macroblocks(), kThreads);
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = (block * kThreads + simt::thread()) / kTeam;
    const int member = simt::thread() % kTeam;
    if (index >= job.size.macroblocks() || !job.out.has_room(job.out.totals->bits)) return;
    const Placement placement = job.placements[index];
    if (placement.bits == 0) return;
    const Code run = skip_run_code(job, placement.skip_run);
    if (member == 0) BitPlacer{job.out.rbsp, placement.position}.put(run);
    const int start = placement.position + run.length;
    for (int i = member; 32 * i < placement.bits; i += kTeam)
      BitPlacer{job.out.rbsp, start + 32 * i}.put({job.bits[index].words[i], 32});
    if (placement.pcm == 0) return;
    for (int i = member; 32 * i < kPcmBits; i += kTeam) {
      BitPlacer{job.out.rbsp, byte_aligned(start + placement.bits) + 32 * i}.put(
          {pcm_word(job.source, MbPosition::at(index, job.size), i), 32});
    }
  }
};

}  // namespace

void pack_cavlc(const Pictures& pictures) {
  launch(Place{}, &StageTimes::entropy_us, pictures);
  launch(Copy{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
