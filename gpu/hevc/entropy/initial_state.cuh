#pragma once

#include "gpu/cabac/states.cuh"
#include "gpu/hevc/common/picture_job.hpp"
#include "gpu/hevc/common/tables.cuh"

namespace vpipe::gpu::hevc {

static_assert(kContextCount <= kContexts);

/// 9.3.2.2: the state in which a context starts the slice.
VPIPE_DEVICE int initial_state(const PictureJob& job, int context) {
  const int value = kInitValues[job.intra() ? 0 : job.is_b_slice() ? 2 : 1][context];
  return gpu::initial_state(5 * (value >> 4) - 45, 8 * (value & 15) - 16, job.slice_qp());
}

}  // namespace vpipe::gpu::hevc
