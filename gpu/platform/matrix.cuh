#pragma once

// Exact products of vectors and matrices of bytes. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/matrix.cuh"
#else
#include "gpu/platform/cuda/matrix.cuh"
#endif
