#pragma once

// All that src/api sees of the HEVC kernels. It includes nothing of CUDA.

#include <memory>

#include "src/hevc/stream_syntax.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu::hevc {

/// Opens a stream on the GPU that its settings name, with HEVC as its codec.
std::unique_ptr<BackendStream> open_stream(const StreamConfig& config,
                                           const std::shared_ptr<const vpipe::hevc::StreamSyntax>& syntax);

}  // namespace vpipe::gpu::hevc
