#include <dlfcn.h>

#include "bindings/nvenc/api/statuses.hpp"
#include "bindings/nvenc/session/cuda.hpp"

namespace vpipe::nvenc {

void* libcuda() {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  require(library != nullptr, NV_ENC_ERR_NO_ENCODE_DEVICE, "there is no NVIDIA driver");
  return library;
}

}  // namespace vpipe::nvenc
