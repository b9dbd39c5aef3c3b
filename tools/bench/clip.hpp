#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tools/bench/memory.hpp"
#include "tools/common/options.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::tools {

/// The start of a video, decoded beforehand into memory that the encoder reads in place.
class Clip {
 public:
  /// With no `gpu`, it lies in ordinary memory. For streams that are spread over several GPUs, a clip on the
  /// device lies on each.
  Clip(const BenchOptions& options, std::optional<int> gpu);

  [[nodiscard]] const VideoFormat& format() const { return format_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(copies_.begin()->second); }

  /// Returns frame `index` of the endless loop, for an encoder on `gpu`.
  [[nodiscard]] Frame frame(std::int64_t index, void* cuda_stream, std::optional<int> gpu = {}) const;

 private:
  VideoFormat format_;
  Memory memory_;
  std::map<std::optional<int>, std::vector<Buffer>> copies_;  ///< The key is the GPU that holds the copy.
};

}  // namespace vpipe::tools
