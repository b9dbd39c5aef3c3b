#pragma once

#include <cuda_runtime_api.h>

#include "gpu/stencil/rows.hpp"

namespace vpipe::gpu {

/// One trip through device memory.
struct StencilPass {
  Rows from;
  Rows to;
  int width;
  int height;      ///< Of the whole plane, whose edges are kept.
  int iterations;  ///< From 1 to `kMaxFusedIterations`.
};

/// Writes `rows` and `more`, in one launch; either may be empty. It reads them with their halos.
void iterate(const StencilPass& pass, RowRange rows, RowRange more, cudaStream_t stream);

}  // namespace vpipe::gpu
