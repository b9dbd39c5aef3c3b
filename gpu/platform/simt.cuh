#pragma once

// Every intrinsic that the kernels use. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/simt.cuh"
#else
#include "gpu/platform/cuda/simt.cuh"
#endif
