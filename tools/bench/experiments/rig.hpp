// What the experiments share. Each is in the file of its name, and starts with its first GPU current.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "gpu/runtime/owners.hpp"
#include "tools/bench/experiments.hpp"
#include "tools/bench/memory.hpp"
#include "tools/common/stopwatch.hpp"

namespace vpipe::tools {

using Results = std::vector<io::JsonMember>;

Results reduce_experiment(const ExperimentOptions& options);
Results stencil_experiment(const ExperimentOptions& options);
Results transfer_experiment(const ExperimentOptions& options);
Results completion_experiment(const ExperimentOptions& options);

/// The middle one of `repeats` results, after one that warms up.
template <class Measure>
auto median_of(int repeats, Measure measure) {
  std::vector results{measure()};
  results.clear();
  for (int i = 0; i < repeats; ++i) results.push_back(measure());
  std::ranges::sort(results);
  return results[results.size() / 2];
}

template <class Work>
double seconds_of(Work work) {
  const Stopwatch clock;
  work();
  return clock.seconds();
}

inline void start_copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy");
}

inline void wait_for(cudaStream_t stream) {
  gpu::check(cudaStreamSynchronize(stream), "finish its work");
}

inline void copy_now(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  start_copy(to, from, bytes, stream);
  wait_for(stream);
}

/// So that a way which writes nothing cannot pass on the last one's results.
inline void spoil(const Buffer& device, std::size_t bytes, cudaStream_t stream) {
  gpu::check(cudaMemsetAsync(device.get(), 0xff, bytes, stream), "clear memory");
  wait_for(stream);
}

inline void require_same(const void* found, const void* expected, std::size_t bytes, const std::string& way) {
  if (std::memcmp(found, expected, bytes) != 0) throw Error("the results of '" + way + "' are wrong");
}

inline PlaneSums* sums_in(const Buffer& buffer) {
  return reinterpret_cast<PlaneSums*>(buffer.get());
}

/// A plane of bytes or floats for each of `sums`, with no gaps.
inline ReduceJob packed_stack(const void* first, io::Size size, Memory memory, SampleType samples,
                              Records<PlaneSums> sums) {
  const std::ptrdiff_t pitch = size.width * (samples == SampleType::float32 ? 4 : 1);
  return {.plane = {first, pitch, size.width, size.height, memory, samples},
          .sums = sums,
          .count = static_cast<int>(sums.size),
          .stride = pitch * size.height};
}

/// Pinned memory with noise in it: `count` floats from 1 to 2, or four times as many bytes.
[[nodiscard]] Buffer pinned_noise(int gpu, std::size_t count, SampleType samples);

}  // namespace vpipe::tools
