#pragma once

// Saturation, and exact products of vectors and matrices of bytes. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/byte_math.cuh"
#else
#include "gpu/platform/cuda/byte_math.cuh"
#endif
