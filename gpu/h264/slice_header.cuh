#pragma once

// All that comes before a slice's data: the start code, the host's part, and the two elements that it cannot
// know.

#include "h264/bits.cuh"
#include "h264/picture_job.hpp"

namespace vpipe::gpu {

class SliceStart {
 public:
  VPIPE_DEVICE SliceStart(const PictureJob& job, int slice)
      : job_(job),
        slice_(slice),
        first_mb_(ue(job.slicing.first(slice))),
        qp_delta_(se(job.slice_qp() - 26)) {}

  VPIPE_DEVICE int bits() const { return kNalBits + first_mb_.length + job_.header.bits + qp_delta_.length; }

  /// Has some of a block's threads call `put(position, code)`. `start` is a whole byte.
  template <class Put>
  VPIPE_DEVICE void write(int start, Put put) const {
    const int rest = start + kNalBits + first_mb_.length;
    if (8 * simt::thread() < job_.header.bits)
      put(rest + 8 * simt::thread(), Code{job_.header.bytes[simt::thread()], 8});
    if (simt::thread() != 0) return;
    job_.slice_starts[slice_] = start / 8;
    put(start, Code{0x100U | job_.header.nal_unit_header, kNalBits});
    put(start + kNalBits, first_mb_);
    put(rest + job_.header.bits, qp_delta_);
  }

 private:
  static constexpr int kNalBits = 40;

  const PictureJob& job_;
  int slice_;
  Code first_mb_;
  Code qp_delta_;
};

}  // namespace vpipe::gpu
