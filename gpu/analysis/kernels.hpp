#pragma once

// The kernels that only `Stages` and `LookAhead` run. Each is in the file of its name, and has a twin in
// src/analysis/. The device must be able to reach everything that their jobs point to.

#include <vector>

#include "gpu/runtime/launch.hpp"
#include "src/analysis/look_ahead_results.hpp"
#include "src/analysis/tally.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe::gpu {

void search_motion(const std::vector<MotionJob>& jobs, const MotionSettings& settings, Queue queue);
void intra_costs(const std::vector<IntraJob>& jobs, int block_size, Queue queue);
void denoise_planes(const std::vector<DenoiseJob>& jobs, int strength, Queue queue);

struct TallyJob : ReduceJob {
  Tally* rows = nullptr;  ///< Room for a tally of each row of each plane.
};

void reduce_planes(const std::vector<TallyJob>& jobs, Queue queue);

/// A frame that has been through `look_ahead`, as have its `later` frames.
struct ResultJob {
  FrameRing frames;
  const MacroblockAnalysis* report;
  LaterFrames later;
  QpQ8 strength;
  // The results go here, which may be mapped memory.
  float* offsets;
  MacroblockAnalysis* macroblocks;
  CostTotals* totals;
};

void hand_out_results(const std::vector<ResultJob>& jobs, Queue queue);

}  // namespace vpipe::gpu
