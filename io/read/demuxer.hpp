#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
  [[nodiscard]] AVRational frame_rate() const { return frame_rate_; }
  [[nodiscard]] AVRational sample_aspect(AVFrame& frame) const;
  [[nodiscard]] std::optional<std::int64_t> expected_frames() const;
  /// Whether it comes through a pipe, in a format that may need seeking.
  [[nodiscard]] bool is_piped_mp4() const;

  /// Replaces `packet` with the next. Throws `Error` if the disk or the network fails.
  Result read(AVPacket& packet);

 private:
  std::string locate(const std::string& input);
  void open(const std::string& url);
  void choose_stream();
  std::vector<std::int64_t> read_ahead();
  Result read_next(AVPacket& packet);
  [[nodiscard]] bool ends_inside_a_frame() const;
  bool is_final(int failure);

  std::string name_;
  std::atomic<bool>& stopping_;
  std::optional<PipeInput> pipe_;
  Owned<AVFormatContext> context_;
  std::optional<Complaints> complaints_;
  AVStream* stream_ = nullptr;
  AVRational frame_rate_{};
  std::deque<std::pair<Result, Owned<AVPacket>>> ahead_;
  std::int64_t last_packet_end_ = 0;
  int failures_in_a_row_ = 0;
  bool ended_ = false;
};

}  // namespace vpipe::io
