#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/options.hpp"
#include "memory.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::tools {

/// The start of a video, decoded beforehand into memory that the encoder reads in place.
class Clip {
 public:
  /// With no `gpu`, it lies in ordinary memory.
  Clip(const BenchOptions& options, std::optional<int> gpu);

  [[nodiscard]] const VideoFormat& format() const { return format_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(pictures_); }

  /// Frame `index` of the endless loop.
  [[nodiscard]] Frame frame(std::int64_t index, void* cuda_stream) const;

 private:
  VideoFormat format_;
  Memory memory_;
  std::vector<Buffer> pictures_;
};

}  // namespace vpipe::tools
