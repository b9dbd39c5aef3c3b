#pragma once

// Exactly rounded float operations, and wide atomics. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/arithmetic.cuh"
#else
#include "gpu/platform/cuda/arithmetic.cuh"
#endif
