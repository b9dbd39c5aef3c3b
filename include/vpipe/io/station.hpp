#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/engine.hpp"

namespace vpipe::io {

/// The GPUs that feeds share, or libavcodec if there is none. Any thread may call it.
class VPIPE_API Station {
 public:
  /// Blocks while the GPUs start, so that no feed waits for that. `gpus` take the place of `options.gpu`.
  /// Throws `Error` if what they demand cannot run.
  explicit Station(const EngineOptions& options = {}, const std::vector<int>& gpus = {});

  /// One for each GPU.
  [[nodiscard]] const std::vector<Engine>& engines() const { return engines_; }

  /// An encoder on the GPU that has the fewest pixels a second to encode. The station must outlive it.
  [[nodiscard]] std::shared_ptr<Encoder> open(const VideoFormat& format, const Settings& settings);

  /// Counts from 0.
  [[nodiscard]] std::int64_t number_a_feed() { return feeds_++; }

 private:
  std::vector<Engine> engines_;
  std::mutex mutex_;
  std::vector<std::int64_t> loads_;
  std::atomic<std::int64_t> feeds_ = 0;
};

/// The frame that feed `number` makes an IDR picture before its first GOP is over, if any. A key frame takes
/// three times as long as another, and far more bits, so feeds that start together must not stay in step.
[[nodiscard]] VPIPE_API std::optional<std::int64_t> early_key_frame(std::int64_t number,
                                                                    const Settings& settings);

}  // namespace vpipe::io
