#pragma once

// All that src/api sees of the H.264 kernels. It includes nothing of CUDA.

#include <memory>

#include "src/h264/stream_syntax.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu::h264 {

/// Opens a stream on the GPU that its settings name, with H.264 as its codec.
std::unique_ptr<BackendStream> open_stream(const StreamConfig& config,
                                           const std::shared_ptr<const vpipe::h264::StreamSyntax>& syntax);

}  // namespace vpipe::gpu::h264
