#pragma once

// A sweep's warps walk along the rows, each behind the one above. They follow each other through the final
// field itself, whose vectors are pending until they are chosen, so they need no flag or fence. A warp takes
// its rows by ticket, and so waits only for warps that are running.

#include "gpu/h264/common/macroblock_warp.cuh"

namespace vpipe::gpu::h264 {

/// The picture's `SearchState`s or `Proposal`s.
template <class Record>
VPIPE_DEVICE Record* search_records(const PictureJob& job) {
  return reinterpret_cast<Record*>(simt::global(static_cast<std::byte*>(job.searches)) + kRowTicketBytes);
}

/// One thread of the kernel before a sweep calls this.
VPIPE_DEVICE void reset_rows(const PictureJob& job) {
  *static_cast<int*>(job.searches) = 0;
}

/// Warp-wide. Returns how many warps have taken their rows before this one.
VPIPE_DEVICE int take_rows(const PictureJob& job) {
  return simt::shuffle(lane() == 0 ? simt::atomic_add(static_cast<int*>(job.searches), 1) : 0, 0);
}

VPIPE_DEVICE void publish(MotionVector& pending, MotionVector chosen) {
  simt::store_relaxed(&pending.halves, chosen.halves);
}

/// A sweep's job in shared memory, where other kernels cannot evict it.
struct JobCopy {
  alignas(PictureJob) Word words[sizeof(PictureJob) / 4];

  /// Warp-wide.
  VPIPE_DEVICE const PictureJob& of(const PictureJob& job) {
    for (int i = lane(); 4U * i < sizeof(words); i += 32) words[i] = reinterpret_cast<const Word*>(&job)[i];
    simt::sync_warp();
    return reinterpret_cast<const PictureJob&>(words);
  }
};

}  // namespace vpipe::gpu::h264
