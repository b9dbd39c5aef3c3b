#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "ffmpeg.hpp"
#include "filter_chain.hpp"

namespace vpipe::io {

/// Makes one progressive frame of each interlaced one, with libavfilter's bwdif. Other frames pass untouched.
class Deinterlacer {
 public:
  /// `next` replaces its argument with the next frame, and is false at the end.
  Deinterlacer(std::function<bool(AVFrame&)> next, std::string name, bool enabled)
      : next_(std::move(next)), name_(std::move(name)), enabled_(enabled) {}

  /// As `next`.
  bool pull(AVFrame& frame);

 private:
  bool wants(const AVFrame& frame);
  void start(const AVFrame& frame);

  std::function<bool(AVFrame&)> next_;
  std::string name_;
  bool enabled_;
  bool announced_ = false;

  Owned<AVFrame> held_ =
      own(av_frame_alloc());  ///< Empty, or the next frame, while the chain gives its last.
  std::optional<FilterChain> chain_;
  std::tuple<int, int, int> chain_format_{};
  bool chain_is_ending_ = false;
  std::deque<std::pair<std::int64_t, std::int64_t>> times_;  ///< The pts and duration of the frames inside.
};

}  // namespace vpipe::io
