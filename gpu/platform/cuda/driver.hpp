#pragma once

// What takes a real driver. The emulator has a header of the same name.

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <vector>

namespace vpipe::gpu {

inline constexpr bool kEmulated = false;

/// Every kernel that the program can launch.
inline std::vector<const void*>& all_kernels() {
  static std::vector<const void*> kernels;
  return kernels;
}

template <auto kKernel>
inline const bool kEnrolled = (all_kernels().push_back(reinterpret_cast<const void*>(kKernel)), true);

/// Loads every kernel onto the current device. CUDA would otherwise load each at its first launch, which
/// waits for every running kernel, the caller's too, and so would stall all streams at any later time.
inline void load_kernels() {
  for (const void* kernel : all_kernels()) {
    if (cudaFuncAttributes attributes{}; cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess)
      cudaGetLastError();
  }
}

/// The `CUcontext` that `stream` belongs to, which for a default stream is the current one. The runtime has
/// loaded the driver; linking it would keep the program from starting where there is none.
inline void* context_of(cudaStream_t stream) {
  static const auto get_context = reinterpret_cast<int (*)(cudaStream_t, void**)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuStreamGetCtx"));
  void* context = nullptr;
  if (get_context != nullptr) get_context(stream, &context);
  return context;
}

}  // namespace vpipe::gpu
