#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "vpipe/c/export.h"

namespace vpipe::io {

/// A GPU's video decoders. Readers that run together share one, so that they share the engines fairly and
/// reuse each other's decoders, which are slow to start.
class Nvdec;

struct NvdecOptions {
  /// This returns the CUDA device, or nothing if there is none. It is called from any thread when NVDEC is
  /// first wanted, and may block.
  std::function<std::optional<int>()> gpu{};
  /// Decode every video that NVDEC can, and fail if there is no NVDEC. Otherwise NVDEC is used only where it
  /// is faster.
  bool always = false;
  /// Leave the frames in device memory, for the GPU encoder on the same device.
  bool device_frames = true;
};

/// Returns a pool for `ReaderOptions::nvdec`. No decoder starts until a reader needs one.
[[nodiscard]] VPIPE_API std::shared_ptr<Nvdec> make_nvdec(NvdecOptions options);

}  // namespace vpipe::io
