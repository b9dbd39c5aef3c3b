#pragma once

// What only a profile needs from CUDA. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/profiling.hpp"
#else
#include "gpu/platform/cuda/profiling.hpp"
#endif
