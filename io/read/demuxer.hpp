#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "ffmpeg.hpp"
#include "read/complaints.hpp"
#include "read/pipe_input.hpp"

namespace vpipe::io {

/// The packets of an input's main video stream.
class Demuxer {
 public:
  enum class Result { packet, damage, end };

  /// Throws `Error` if `input` cannot be opened or holds no video. Once `stopping` is set, the input ends.
  Demuxer(const std::string& input, std::atomic<bool>& stopping);

  /// For messages: it holds no password.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] AVRational frame_rate() const;
  [[nodiscard]] AVRational sample_aspect(AVFrame& frame) const;
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;

  /// Replaces `packet` with the next. Throws `Error` if the disk or the network fails.
  Result read(AVPacket& packet);

 private:
  std::string locate(const std::string& input);
  void open(const std::string& url);
  void choose_stream();
  bool is_final(int failure);

  std::string name_;
  std::atomic<bool>& stopping_;
  std::optional<PipeInput> pipe_;
  Owned<AVFormatContext> context_;
  std::optional<Complaints> complaints_;
  AVStream* stream_ = nullptr;
  int failures_in_a_row_ = 0;
  bool ended_ = false;
};

}  // namespace vpipe::io
