#pragma once

// Writes all that comes before a slice's data: the start code, the host's part of the header, and the
// elements that the host cannot know.

#include "gpu/h264/common/picture_job.hpp"
#include "gpu/warp/bits.cuh"

namespace vpipe::gpu::h264 {

class SliceStart {
 public:
  VPIPE_DEVICE SliceStart(const PictureJob& job, int slice)
      : job_(job), slice_(slice), first_mb_(ue(job.slicing.first(slice))), last_(last_elements(job)) {}

  VPIPE_DEVICE int bits() const { return kNalBits + first_mb_.length + job_.header.bits + last_.length; }

  /// Has some of a block's threads call `put(position, code)`. `start` is a whole byte.
  template <class Put>
  VPIPE_DEVICE void write(int start, Put put) const {
    const int rest = start + kNalBits + first_mb_.length;
    if (8 * simt::thread() < job_.header.bits)
      put(rest + 8 * simt::thread(), Code{job_.header.bytes[simt::thread()], 8});
    if (simt::thread() != 0) return;
    job_.out.slice_starts[slice_] = start / 8;
    put(start, Code{0x100U | job_.header.nal_unit_header, kNalBits});
    put(start + kNalBits, first_mb_);
    put(rest + job_.header.bits, last_);
  }

 private:
  static constexpr int kNalBits = 40;

  /// slice_qp_delta; and perhaps disable_deblocking_filter_idc, with both offsets if that is 0.
  static VPIPE_DEVICE Code last_elements(const PictureJob& job) {
    const Code qp_delta = se(job.slice_qp() - 26);
    const int offset = job.fidelity.deblocking_offset;
    if (offset == 0 && (job.rate == nullptr || job.rate->deblocking == Deblocking::implied)) return qp_delta;
    return joined(qp_delta, job.deblocks() ? joined(ue(0), joined(se(offset), se(offset))) : ue(1));
  }

  const PictureJob& job_;
  int slice_;
  Code first_mb_;
  Code last_;
};

}  // namespace vpipe::gpu::h264
