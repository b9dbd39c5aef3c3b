#include "gpu/analysis/denoise_planes.cuh"
#include "gpu/analysis/intra_costs.cuh"
#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/measure_frames.cuh"
#include "gpu/analysis/reduce_planes.cuh"
#include "gpu/analysis/search_motion.cuh"
#include "gpu/analysis/weigh_frames.cuh"

namespace vpipe::gpu {

void search_motion(const std::vector<MotionJob>& jobs, const MotionSettings& settings, StageQueue queue) {
  launch_jobs(SearchMotion(settings), jobs, queue);
}

void intra_costs(const std::vector<IntraJob>& jobs, int block_size, StageQueue queue) {
  launch_jobs(IntraCosts{block_size}, jobs, queue);
}

void denoise_planes(const std::vector<DenoiseJob>& jobs, int strength, StageQueue queue) {
  launch_jobs(DenoisePlanes{strength}, jobs, queue);
}

void reduce_planes(const std::vector<TallyJob>& jobs, StageQueue queue) {
  launch_jobs(TallyRows{}, jobs, queue);
  launch_jobs(TallyPlanes{}, jobs, queue);
}

void measure_frames(const std::vector<MeasureJob>& jobs, cudaStream_t stream) {
  launch_jobs(MeasureMacroblocks{}, jobs, {stream});
  launch_jobs(SpreadErrors{}, jobs, {stream});
}

void weigh_frames(const std::vector<WeighJob>& jobs, cudaStream_t stream) {
  launch_jobs(WeighFrames{}, jobs, {stream});
}

}  // namespace vpipe::gpu
