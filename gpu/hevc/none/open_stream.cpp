// Replaces gpu/hevc in a build without nvcc.

#include "gpu/hevc/open_stream.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gpu::hevc {

std::unique_ptr<BackendStream> open_stream(
    const StreamConfig& config, const std::shared_ptr<const vpipe::hevc::StreamSyntax>& /*syntax*/) {
  throw Error(probe_gpu(config.settings.gpu).description);
}

}  // namespace vpipe::gpu::hevc
