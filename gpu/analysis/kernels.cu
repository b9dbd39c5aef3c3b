#include "gpu/analysis/denoise_planes.cuh"
#include "gpu/analysis/hand_out_results.cuh"
#include "gpu/analysis/intra_costs.cuh"
#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/reduce_planes.cuh"
#include "gpu/analysis/search_motion.cuh"

namespace vpipe::gpu {

void search_motion(const std::vector<MotionJob>& jobs, const MotionSettings& settings, Queue queue) {
  launch(SearchMotion(settings), jobs, queue);
}

void intra_costs(const std::vector<IntraJob>& jobs, int block_size, Queue queue) {
  launch(IntraCosts{block_size}, jobs, queue);
}

void denoise_planes(const std::vector<DenoiseJob>& jobs, int strength, Queue queue) {
  launch(DenoisePlanes{strength}, jobs, queue);
}

void reduce_planes(const std::vector<TallyJob>& jobs, Queue queue) {
  launch(TallyRows{}, jobs, queue);
  launch(TallyPlanes{}, jobs, queue);
}

void hand_out_results(const std::vector<ResultJob>& jobs, Queue queue) {
  launch(HandOutResults{}, jobs, queue);
}

}  // namespace vpipe::gpu
