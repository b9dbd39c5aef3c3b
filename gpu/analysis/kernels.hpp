#pragma once

// The kernels of `Stages` and `LookAhead`. Each is in the file of its name, and has a twin in src/analysis/.
// All that their jobs point to is on the device.

#include <cuda_runtime_api.h>

#include <vector>

#include "src/analysis/tally.hpp"
#include "src/analysis/worth.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe::gpu {

/// The time in which any block that was given this clock has run, once `running` is back at 0.
struct BusyClock {
  std::int64_t nanoseconds;
  int running;
};

struct StageQueue {
  cudaStream_t stream;
  BusyClock* clock = nullptr;
};

void search_motion(const std::vector<MotionJob>& jobs, const MotionSettings& settings, StageQueue queue);
void intra_costs(const std::vector<IntraJob>& jobs, int block_size, StageQueue queue);
void denoise_planes(const std::vector<DenoiseJob>& jobs, int strength, StageQueue queue);

struct TallyJob : ReduceJob {
  Tally* rows = nullptr;  ///< Room for a tally of each row of each plane.
};

void reduce_planes(const std::vector<TallyJob>& jobs, StageQueue queue);

struct MeasureJob {
  MeasuredFrames frames;
  int slot;
  Yuv source;
  Image previous;          ///< Null for the first frame.
  const BlockCost* found;  ///< By the block search.
  CostTotals* totals;
};

void measure_frames(const std::vector<MeasureJob>& jobs, cudaStream_t stream);

struct WeighJob {
  MeasuredFrames frames;
  int slot;
  int later;
  int strength;  ///< In 256ths.
  // The results, perhaps in mapped memory.
  float* offsets;
  MacroblockAnalysis* macroblocks;
};

void weigh_frames(const std::vector<WeighJob>& jobs, cudaStream_t stream);

}  // namespace vpipe::gpu
