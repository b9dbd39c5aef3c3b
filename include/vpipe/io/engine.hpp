#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/encoder.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

enum class Device { automatic, cpu, cuda };
enum class Decoding { automatic, cpu, nvdec };

struct EngineOptions {
  Device device = Device::automatic;
  std::optional<int> gpu{};      ///< If it is unset, the first usable GPU is taken.
  std::string encoder = "auto";  ///< It is "auto", "gpu", or the name of an encoder of libavcodec.
  /// This timeout applies to settings that have no `gpu_timeout_s` of their own. It does not apply to an
  /// emulated GPU, which is too slow.
  std::optional<double> gpu_timeout_s{};
  /// Two or more GPUs replace `gpu`. Each encoder then shares its GOPs among them, as with `Settings::gpus`.
  std::vector<int> gpus{};
  Standard codec = Standard::h264;  ///< The one that an encoder of libavcodec is chosen for.
};

/// The encoder that was chosen: vpipe's own on a GPU, or one of libavcodec's on the CPU.
struct VPIPE_API Engine {
  std::optional<int> gpu{};       ///< The CUDA device, or nothing for libavcodec.
  std::string name{};             ///< The name of the GPU, or of libavcodec's encoder.
  std::string fallback_reason{};  ///< The reason that no GPU is used, if one was preferred.
  std::optional<double> gpu_timeout_s{};
  std::vector<int> gpus{};      ///< Lists all the GPUs if there are several, and is otherwise empty.
  bool is_any_encoder = false;  ///< No encoder of libavcodec was named, so another codec may have another.

  /// Returns a list such as "cuda:0,cuda:1", or "cpu".
  [[nodiscard]] std::string device() const;

  /// Returns words such as "libx264 on the CPU".
  [[nodiscard]] std::string description() const;

  /// Returns a line that says why a GPU was preferred but is not used, or else an empty string.
  [[nodiscard]] std::string fallback_notice() const;
  /// Logs `fallback_notice`, unless it is empty.
  void announce_fallback() const;

  /// Returns the engine that uses only one of `gpus`.
  [[nodiscard]] Engine on(int one_gpu) const;

  /// Returns the engine that `open` uses for `codec`. Throws `Error` if there is none.
  [[nodiscard]] Engine writing(Standard codec) const;

  /// Opens an encoder on this engine. Throws `Error` if it cannot encode that format with those settings.
  [[nodiscard]] Encoder open(const VideoFormat& format, Settings settings) const;
};

/// Returns `reading` with the `codec` and `lossless` of `settings`. For H.264, `kSourceDepth` becomes 8 bits.
/// Throws `UsageError` if the result is not valid, or the codec cannot carry its depth.
[[nodiscard]] VPIPE_API ReaderOptions reading_for(const Settings& settings, ReaderOptions reading);

/// Whether the options allow the GPU encoder. It does not look for a GPU.
[[nodiscard]] VPIPE_API bool may_use_gpu(const EngineOptions& options);

/// Returns the GPU that was `named`, or else the first that is usable. Throws `Error`, with the reason, if
/// there is none.
VPIPE_API int gpu_for_nvdec(std::optional<int> named);

/// Chooses the GPU encoder if the options allow it and a GPU is usable, and otherwise one of libavcodec's.
/// Looking for a GPU starts the CUDA driver. Throws `Error` if the options demand something that cannot run.
/// Any thread may call it.
[[nodiscard]] VPIPE_API Engine choose_engine(const EngineOptions& options);

}  // namespace vpipe::io
