#pragma once

#include <atomic>
#include <cstdint>

#include "ffmpeg.hpp"
#include "read/complaints.hpp"
#include "read/demuxer.hpp"

namespace vpipe::io {

/// Decodes a demuxer's packets on FFmpeg's threads, and carries on past damage.
class Decoder {
 public:
  explicit Decoder(Demuxer& demuxer);

  /// Replaces `frame` with the next in display order; false at the end.
  bool decode(AVFrame& frame);

  /// Any thread.
  [[nodiscard]] std::int64_t errors() const { return errors_; }

 private:
  void feed();
  void count_error(int status);

  Demuxer& demuxer_;
  Complaints complaints_{this};
  Owned<AVCodecContext> context_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  std::atomic<std::int64_t> errors_ = 0;
  bool flushed_ = false;
};

}  // namespace vpipe::io
