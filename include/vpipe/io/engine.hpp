#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/export.h"

namespace vpipe::io {

enum class Device { automatic, cpu, cuda };
enum class Decoding { automatic, cpu, nvdec };

struct EngineOptions {
  Device device = Device::automatic;
  std::optional<int> gpu{};      ///< Unset, it is the first that is usable.
  std::string encoder = "auto";  ///< Or "gpu", or a name of libavcodec's.
  /// For settings with no `gpu_timeout_s` of their own. An emulated GPU is too slow to be held to it.
  std::optional<double> gpu_timeout_s{};
  /// With two or more, in place of `gpu`: each encoder is dealt to them, as by `Settings::gpus`.
  std::vector<int> gpus{};
};

/// What does the encoding.
struct VPIPE_API Engine {
  std::optional<int> gpu{};       ///< The CUDA device; empty for libavcodec.
  std::string name{};             ///< The GPU's, or the libavcodec encoder's.
  std::string fallback_reason{};  ///< Why there is no GPU, if one was preferred.
  std::optional<double> gpu_timeout_s{};
  std::vector<int> gpus{};  ///< All, if there are several.

  /// As in "cuda:0,cuda:1", or "cpu".
  [[nodiscard]] std::string device() const;

  /// As in "libx264 on the CPU".
  [[nodiscard]] std::string description() const;

  /// One line if the GPU that was preferred is not used; otherwise empty.
  [[nodiscard]] std::string fallback_notice() const;
  /// Logs that line.
  void announce_fallback() const;

  /// For one of its `gpus` alone.
  [[nodiscard]] Engine on(int one_gpu) const;

  [[nodiscard]] Encoder open(const VideoFormat& format, Settings settings) const;
};

[[nodiscard]] VPIPE_API bool may_use_gpu(const EngineOptions& options);

/// The GPU that was `named`, or else the first that is usable. Throws `Error`, with the reason, if there is
/// none.
VPIPE_API int gpu_for_nvdec(std::optional<int> named);

/// The GPU encoder if the options allow it and a GPU is usable, which starts the CUDA driver; otherwise one
/// of libavcodec's. Throws `Error` if what they demand cannot run. Any thread.
[[nodiscard]] VPIPE_API Engine choose_engine(const EngineOptions& options);

}  // namespace vpipe::io
