// Replaces gpu/h264 in a build without nvcc.

#include "gpu/h264/open_stream.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gpu::h264 {

std::unique_ptr<BackendStream> open_stream(
    const StreamConfig& config, const std::shared_ptr<const vpipe::h264::StreamSyntax>& /*syntax*/) {
  throw Error(probe_gpu(config.settings.gpu).description);
}

}  // namespace vpipe::gpu::h264
