#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/base/filter_chain.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// Makes a progressive frame of each interlaced one, or of each of its fields, with libavfilter's bwdif.
/// Other frames pass untouched.
class Deinterlacer {
 public:
  /// `next` replaces its argument with the next frame, and is false at the end.
  Deinterlacer(std::function<bool(AVFrame&)> next, std::string name, const ReaderOptions& options)
      : next_(std::move(next)),
        name_(std::move(name)),
        enabled_(options.deinterlace && !options.lossless),
        splits_(options.deinterlacing == Deinterlacing::fields) {}

  /// Replaces `frame` with the next progressive frame. Returns false at the end.
  bool pull(AVFrame& frame);

  /// Returns the output's frame rate for an input of this rate. Call it after the first frame.
  [[nodiscard]] AVRational rate_for(AVRational input) const { return av_mul_q(input, {rate_factor(), 1}); }
  [[nodiscard]] int rate_factor() const { return splits_ && announced_ ? 2 : 1; }

 private:
  /// Keeps the properties of a frame inside bwdif, which would change them or give them twice.
  struct Label {
    std::int64_t pts;
    std::int64_t duration;
    std::vector<std::uint8_t> captions;
    bool splits;
  };

  bool wants(const AVFrame& frame);
  void start(const AVFrame& frame);
  void send(AVFrame& frame);
  void relabel(AVFrame& frame);

  std::function<bool(AVFrame&)> next_;
  std::string name_;
  bool enabled_;
  bool splits_;
  bool announced_ = false;

  /// It holds the next frame while the chain gives its last ones, and is otherwise empty.
  Owned<AVFrame> held_ = own(av_frame_alloc());
  std::optional<FilterChain> chain_;
  std::tuple<int, int, int> chain_format_{};
  bool chain_is_ending_ = false;
  std::deque<Label> labels_;
};

}  // namespace vpipe::io
