#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/base/ffmpeg_log.hpp"
#include "io/demux/heif.hpp"
#include "io/demux/source.hpp"
#include "io/demux/stated_length.hpp"
#include "io/extras/extras.hpp"

namespace vpipe::io {

/// Matroska keeps the alpha of VP8 and VP9 beside their frames, and says so only in a tag. This puts it in
/// the stream's pixel format, by which a decoder is chosen.
void note_alpha(AVStream& video);

/// Reads the packets of an input's main video stream. The other streams go to its `extras`.
class Demuxer {
 public:
  enum class Result { packet, damage, end };
  using Results = std::deque<std::pair<Result, Owned<AVPacket>>>;

  /// Throws `Error` if the input cannot be opened or holds no video. Once `stopping` is set, the input ends.
  Demuxer(const ReaderOptions& options, std::atomic<bool>& stopping);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const std::string& name() const { return source_.name(); }
  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  /// Returns null unless the packets are those of an `AlphaTrack`.
  [[nodiscard]] const AVStream* alpha_stream() const { return alpha_ ? &alpha_->alpha() : nullptr; }
  [[nodiscard]] bool has_premultiplied_alpha() const { return heif_.is_premultiplied; }
  /// Whether the container is one of `formats`, which are FFmpeg's names with commas between.
  [[nodiscard]] bool is(const char* formats) const;
  [[nodiscard]] const std::shared_ptr<Extras>& extras() const { return extras_; }
  [[nodiscard]] AVRational frame_rate() const { return frame_rate_; }
  [[nodiscard]] AVRational usual_rate() const { return usual_rate_; }
  [[nodiscard]] AVRational sample_aspect(AVFrame& frame) const;
  [[nodiscard]] std::optional<std::int64_t> expected_frames(AVRational rate) const;
  /// Without timestamps, frames follow each other at `frame_rate`.
  [[nodiscard]] bool has_timestamps() const { return has_timestamps_; }
  /// Whether the caller stated the frame rate.
  [[nodiscard]] bool has_stated_rate() const { return has_stated_rate_; }
  /// Returns the likely cause of a failure at the start, to add to the message, or an empty string.
  [[nodiscard]] std::string advice() const;

  /// Returns the times on the input's clock at which a player starts to count, and at which the video begins.
  /// They are microseconds.
  [[nodiscard]] std::int64_t start_time() const;
  [[nodiscard]] std::int64_t video_start_time() const;

  /// Before the first `read`: moves to a key frame some way before `time` on the input's clock, if the input
  /// can be trusted to get there. `options` are those that it was opened with. Returns whether it moved.
  bool seek_before(std::int64_t time, const ReaderOptions& options);
  /// Makes `read` give these again, before all others.
  void put_back(Results results);

  /// Replaces `packet` with the next. Throws `Error` if the disk or the network fails.
  Result read(AVPacket& packet);

 private:
  void choose_stream();
  void list_extras(const ReaderOptions& options);
  void choose_timing(std::optional<Rational> stated_rate);
  std::vector<std::int64_t> read_ahead();
  int read_packet(AVPacket& packet);
  Result read_next(AVPacket& packet);
  [[nodiscard]] bool ends_inside_a_frame() const;
  bool is_final(int failure);

  std::atomic<bool>& stopping_;
  Source source_;
  Owned<AVFormatContext> context_;
  HeifMarks heif_;
  ErrorLogWatcher logged_errors_;
  StatedLength length_;
  AVStream* stream_ = nullptr;
  std::unique_ptr<AlphaTrack> alpha_;
  unsigned known_streams_ = 0;
  std::shared_ptr<Extras> extras_;
  AVRational frame_rate_{};
  AVRational usual_rate_{};
  bool has_timestamps_ = true;
  bool has_stated_rate_ = false;
  Results ahead_;
  std::int64_t video_packets_ = 0;
  std::int64_t last_packet_end_ = 0;
  std::string member_error_;
  int failures_in_a_row_ = 0;
  bool ended_ = false;
};

}  // namespace vpipe::io
