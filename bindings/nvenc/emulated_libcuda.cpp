// The emulator's stand-in for the driver is linked in beside the NVENC API.

#include <dlfcn.h>

#include "bindings/nvenc/session/cuda.hpp"

void* vpipe::nvenc::libcuda() {
  return RTLD_DEFAULT;
}
