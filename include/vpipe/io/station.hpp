#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/engine.hpp"

namespace vpipe::io {

/// The pool of GPUs that feeds share. Without a usable GPU it encodes through libavcodec. Any thread may call
/// it.
class VPIPE_API Station {
 public:
  /// Blocks while the GPUs start, so that no feed waits for that. If `gpus` is not empty, it replaces
  /// `options.gpu`. Throws `Error` if the options demand a GPU or an encoder that cannot run.
  explicit Station(const EngineOptions& options = {}, const std::vector<int>& gpus = {});
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station();

  /// Returns one engine for each GPU, or the one of libavcodec.
  [[nodiscard]] const std::vector<Engine>& engines() const;

  /// Opens an encoder on the GPU that has the fewest pixels a second to encode. The station must outlive the
  /// encoder.
  [[nodiscard]] std::shared_ptr<Encoder> open(const VideoFormat& format, const Settings& settings);

 private:
  friend class Feed;

  /// Counts from 0.
  [[nodiscard]] std::int64_t next_feed_number();

  struct State;
  std::unique_ptr<State> state_;
};

/// Returns the frame of its first GOP that feed `number` makes an IDR picture, if any. A key frame takes
/// three times as long as another frame and far more bits, so feeds that start together must not have theirs
/// at the same time.
[[nodiscard]] VPIPE_API std::optional<std::int64_t> early_key_frame(std::int64_t number,
                                                                    const Settings& settings);

}  // namespace vpipe::io
