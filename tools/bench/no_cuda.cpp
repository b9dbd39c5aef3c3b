// Stands for cuda_memory.cpp and experiments/ in a build without nvcc, where no GPU is ever chosen.

#include "tools/bench/experiments.hpp"
#include "tools/bench/memory.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

Buffer pinned_memory(int gpu, std::size_t /*bytes*/) {
  throw Error(probe_gpu(gpu).description);
}

std::int64_t used_device_bytes(int gpu) {
  throw Error(probe_gpu(gpu).description);
}

Buffer device_copy(int gpu, const Buffer& /*pinned*/, std::size_t /*bytes*/) {
  throw Error(probe_gpu(gpu).description);
}

CudaStream cuda_stream(int gpu) {
  throw Error(probe_gpu(gpu).description);
}

std::vector<io::JsonMember> run_experiment(const ExperimentOptions& options) {
  throw needs_gpu(probe_gpu(options.gpus.front()));
}

}  // namespace vpipe::tools
