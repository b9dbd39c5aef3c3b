#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "vpipe/frame.hpp"

namespace vpipe {

struct StageFrame {
  MutablePicture picture{};  ///< Converted, and not yet denoised or analysed. The stage may change it.
  std::int64_t frame = 0;
  std::int64_t pts = 0;
};

/// Some frames of one encoder, in order. How many come at once depends on timing.
struct StageBatch {
  /// The span is valid during the call, and the pictures also in the work that the call queues.
  std::span<const StageFrame> frames{};
  int width = 0;
  int height = 0;
  Memory memory = Memory::host;  ///< `device` with the GPU encoder, whose device is then current.
  void* cuda_stream = nullptr;   ///< The `cudaStream_t` to queue work on, if the pictures are on the device.
  int bit_depth = 8;             ///< See `VideoFormat::bit_depth`.
};

/// A step of the caller's own in an encoder's pipeline, such as an overlay.
struct CustomStage {
  std::string name{};  ///< Letters, digits and underscores, for the statistics.
  /// With the GPU encoder it runs on the control thread, which all encoders share: it must only queue short
  /// kernels, and neither wait nor call the encoder. If it throws, that encoder alone fails.
  std::function<void(const StageBatch&)> run{};
};

}  // namespace vpipe
