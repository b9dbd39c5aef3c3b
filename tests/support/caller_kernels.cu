#include "gpu/platform/simt.cuh"

#include "gpu/runtime/owners.hpp"
#include "tests/support/caller_kernels.hpp"

namespace vpipe::test {
namespace {

__global__ void hold_kernel(const int* gate, std::int64_t nanoseconds) {
  simt::wait_for_last_kernel();
  const std::int64_t end = simt::now_ns() + nanoseconds;
  while (simt::thread() == 0 && simt::load_relaxed(gate) == 0 && simt::now_ns() < end) simt::pause();
  simt::sync_block();
}

__global__ void invert_kernel(std::uint8_t* luma, std::ptrdiff_t pitch, int width) {
  simt::wait_for_last_kernel();
  for (int x = simt::thread(); x < width; x += 32) luma[simt::block_x() * pitch + x] ^= 0xff;
}

}  // namespace

void launch_hold(const int* gate, double seconds, int blocks, int threads, cudaStream_t stream) {
  gpu::check(
      simt::launch<hold_kernel>(blocks, 1, threads, stream, gate, static_cast<std::int64_t>(1e9 * seconds)),
      "run a test");
}

void launch_invert(MutablePlane luma, int width, int height, cudaStream_t stream) {
  gpu::check(simt::launch<invert_kernel>(height, 1, 32, stream, luma.data, luma.pitch, width), "run a test");
}

}  // namespace vpipe::test
