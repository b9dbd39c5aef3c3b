#pragma once

#include "h264/bits.cuh"
#include "h264/picture_job.hpp"

namespace vpipe::gpu {

/// The last element of the header, which the host cannot know.
VPIPE_DEVICE Code slice_qp_delta(const PictureJob& job) {
  return se(job.slice_qp() - 26);
}

VPIPE_DEVICE int slice_header_bits(const PictureJob& job) {
  return job.header.bits + slice_qp_delta(job).length;
}

/// Has some of a block's threads call `put(position, code)`, for codes of at most 16 bits.
template <class Put>
VPIPE_DEVICE void write_slice_header(const PictureJob& job, Put put) {
  if (8 * simt::thread() < job.header.bits)
    put(8 * simt::thread(), Code{job.header.bytes[simt::thread()], 8});
  if (simt::thread() == 0) put(job.header.bits, slice_qp_delta(job));
}

}  // namespace vpipe::gpu
