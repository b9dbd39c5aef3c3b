#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/console.hpp"
#include "common/stopwatch.hpp"
#include "vpipe/io/totals.hpp"

namespace vpipe::tools {

/// The line on a terminal that shows how a run is going.
class Progress {
 public:
  Progress(Rational frame_rate, std::optional<std::int64_t> expected_frames);

  /// Cheap enough for every packet: it redraws a few times a second.
  void update(const io::Totals& totals);

 private:
  Rational frame_rate_;
  std::optional<std::int64_t> expected_frames_;
  bool visible_ = shows_status();
  Stopwatch clock_;
  double next_draw_s_ = 0;
};

/// The line that closes a run which took `seconds`.
[[nodiscard]] std::string closing_summary(const io::Totals& totals, const VideoFormat& format,
                                          double seconds);

}  // namespace vpipe::tools
