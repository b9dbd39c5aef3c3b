#pragma once

// What only CUDA's driver API can say. The emulator has a header of the same name.

#include <cuda_runtime_api.h>
#include <dlfcn.h>

namespace vpipe::gpu {

/// The `CUcontext` that `stream` belongs to. The runtime has loaded the driver; linking it would keep the
/// program from starting where there is none.
inline void* context_of(cudaStream_t stream) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return nullptr;
  const auto get_context = reinterpret_cast<int (*)(cudaStream_t, void**)>(dlsym(driver, "cuStreamGetCtx"));
  void* context = nullptr;
  if (get_context != nullptr) get_context(stream, &context);
  dlclose(driver);
  return context;
}

}  // namespace vpipe::gpu
