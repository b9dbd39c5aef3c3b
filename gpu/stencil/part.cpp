#include "gpu/stencil/part.hpp"

namespace vpipe::gpu {

void StencilWork::copy(const Rows& from, const Rows& to, RowRange rows, cudaStream_t stream) const {
  const std::size_t bytes = sizeof(float) * width;
  const bool forwards = from.pitch > 0 && to.pitch > 0;  // CUDA takes no negative pitch.
  const std::size_t at_once = forwards ? rows.size() : 1;
  const auto pitched = [&](const Rows& memory, int y) {
    return cudaPitchedPtr{memory[y], forwards ? static_cast<std::size_t>(memory.pitch) : bytes, bytes,
                          at_once};
  };
  for (int y = rows.begin; y < rows.end; y += static_cast<int>(at_once)) {
    cudaMemcpy3DPeerParms copy{};
    copy.srcPtr = pitched(from, y);
    copy.srcDevice = from.gpu;
    copy.dstPtr = pitched(to, y);
    copy.dstDevice = to.gpu;
    copy.extent = {bytes, at_once, 1};
    // Only a peer copy reaches another GPU's memory pool without being granted access.
    check(from.gpu != kHost && to.gpu != kHost
              ? cudaMemcpy3DPeerAsync(&copy, stream)
              : cudaMemcpy2DAsync(to[y], copy.dstPtr.pitch, from[y], copy.srcPtr.pitch, bytes, at_once,
                                  cudaMemcpyDefault, stream),
          "copy rows for a stencil");
  }
}

Part::~Part() {
  memory_.reset();
  pool_.heap().trim(Heap::kIdleLimit);
}

void Part::reserve(std::size_t bytes) {
  if (bytes <= held()) return;
  if (memory_) {
    memory_.reset();
    pool_.heap().trim(0);  // Left idle, it would count against the budget.
  }
  memory_ = pool_.take<std::uint8_t>(bytes);
}

cudaError_t drain(Parts parts) {
  cudaError_t status = cudaSuccess;
  for (const auto& part : parts) {
    for (cudaStream_t stream : {part->kernels.get(), part->urgent.get(), part->downloads.get()}) {
      if (const cudaError_t ended = synchronize(stream); status == cudaSuccess) status = ended;
    }
  }
  return status;
}

}  // namespace vpipe::gpu
