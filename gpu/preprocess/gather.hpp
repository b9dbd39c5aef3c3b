#pragma once

#include "gpu/preprocess/stages.hpp"

namespace vpipe::gpu {

/// Gathers a frame that is read in place, along with the others of its batch. An empty job has no work.
struct BatchedGatherJob {
  GatherJob frame;
  ClipCounts* counts;  ///< In mapped memory.
};

void gather(const Launch<BatchedGatherJob>& frames);

}  // namespace vpipe::gpu
