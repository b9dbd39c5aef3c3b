#pragma once

#include <optional>
#include <string>

#include "common/options.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::tools {

/// What does the encoding.
struct Engine {
  std::optional<int> gpu{};       ///< The CUDA device; empty for libavcodec.
  std::string name{};             ///< The GPU's, or the libavcodec encoder's.
  std::string fallback_reason{};  ///< Why there is no GPU, if one was preferred.

  /// As in "libx264 on the CPU".
  [[nodiscard]] std::string description() const;

  /// Says, in one line, if the GPU that was preferred is not used.
  void announce_fallback() const;

  [[nodiscard]] Encoder open(const VideoFormat& format, Settings settings) const;
};

[[nodiscard]] bool may_use_gpu(const EncodeOptions& options);

/// The GPU that was `named`, or else the first that is usable. Throws `Error`, with the reason, if there is
/// none.
int gpu_for_nvdec(std::optional<int> named);

/// Starts the CUDA driver if the options allow a GPU. Throws `Error` if what they demand cannot run.
[[nodiscard]] Engine choose_engine(const EncodeOptions& options);

}  // namespace vpipe::tools
