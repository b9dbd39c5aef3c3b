// The caller's CUDA context, and what we allocate in it. Only the driver's API knows contexts.
#pragma once

#include <ffnvcodec/dynlink_cuda.h>

#include <cstdint>
#include <memory>

#include "vpipe/device_stream.hpp"

namespace vpipe::nvenc {

/// Where `dlsym` finds the driver's functions. The emulator has its own definition of this.
[[nodiscard]] void* libcuda();

/// Makes a context current on this thread for as long as it exists.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  RelaxedCapture relaxed_;
};

[[nodiscard]] int gpu_of(CUcontext context);

struct FreeInContext {
  CUcontext context = nullptr;
  bool is_pinned = false;
  void operator()(std::uint8_t* memory) const;
};

using CudaMemory = std::unique_ptr<std::uint8_t, FreeInContext>;

/// Every context can read this memory.
[[nodiscard]] CudaMemory pinned_memory(CUcontext context, std::size_t bytes);
[[nodiscard]] CudaMemory device_memory(CUcontext context, std::size_t bytes);

// These three work in the current context.

[[nodiscard]] bool is_known_to_cuda(const void* pointer);

struct ArraySize {
  std::size_t row_bytes;
  std::size_t rows;
};

[[nodiscard]] ArraySize size_of(CUarray array);

void copy_array(CUarray array, const ArraySize& size, std::uint8_t* to, CUstream stream);

}  // namespace vpipe::nvenc
