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
/// It is kept for the rest of the process, as libvpipe keeps it.
[[nodiscard]] CUcontext primary_context(int gpu);

struct FreeInContext {
  CUcontext context = nullptr;
  bool is_pinned = false;
  void operator()(std::uint8_t* memory) const;
};

using CudaMemory = std::unique_ptr<std::uint8_t, FreeInContext>;

/// Every context can read this memory.
[[nodiscard]] CudaMemory pinned_memory(CUcontext context, std::size_t bytes);
[[nodiscard]] CudaMemory device_memory(CUcontext context, std::size_t bytes);

/// Makes the streams of a context wait for the default stream of its GPU's primary context. Some callers,
/// such as torchcodec on FFmpeg 5, draw there into the frames of another context, and count on NVENC to be
/// slower.
class PrimaryStreamFence {
 public:
  explicit PrimaryStreamFence(int gpu);
  PrimaryStreamFence(const PrimaryStreamFence&) = delete;
  PrimaryStreamFence& operator=(const PrimaryStreamFence&) = delete;
  ~PrimaryStreamFence();

  /// `context` must be current. If it is the primary one, its own streams' order is all that counts.
  void order(CUcontext context, CUstream stream) const;

 private:
  CUcontext primary_;
  CUevent event_ = nullptr;
};

// These three work in the current context.

[[nodiscard]] bool is_known_to_cuda(const void* pointer);

struct ArraySize {
  std::size_t row_bytes;
  std::size_t rows;
};

[[nodiscard]] ArraySize size_of(CUarray array);

void copy_array(CUarray array, const ArraySize& size, std::uint8_t* to, CUstream stream);

}  // namespace vpipe::nvenc
