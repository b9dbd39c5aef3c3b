#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/extras/header_extras.hpp"
#include "io/extras/packet_spool.hpp"
#include "io/extras/track_clock.hpp"

namespace vpipe::io {

using Tags = std::vector<std::pair<std::string, std::string>>;

/// A stream of the input, other than the video that is encoded.
struct Track {
  int index;
  Owned<AVCodecParameters> parameters;
  Tags tags;
  int disposition;
  std::string description;      ///< Messages use it, as in "audio track 2 (ac3)".
  std::optional<double> start;  ///< In microseconds on the input's clock, as a chapter's times are.
  bool is_guessed = false;      ///< It is audio that has yet to start, so only its codec is known.
};

[[nodiscard]] Track track_of(const AVStream& stream);

/// Whether `stream` belongs to the same program as `video`. A broadcast, or an HLS playlist of several
/// qualities, has the streams of other programs too.
[[nodiscard]] bool goes_with(const AVStream& stream, const AVStream& video, AVFormatContext& input);

[[nodiscard]] bool is_undescribed_audio(const AVCodecParameters& parameters);

[[nodiscard]] bool can_decode(const AVCodecParameters& parameters);

/// Gives undescribed audio the usual format, to which its packets can be converted when they come.
void guess_audio_format(AVCodecParameters& parameters);

struct Chapter {
  double start;
  double end;
  Tags tags;
};

/// Holds what the reader passes to the writer beside the video. Any thread may call it.
class Extras {
 public:
  struct Input {
    AVFormatContext& demuxer;
    const AVStream& video;
    std::string name;
    bool is_stored;  ///< The input was searched for late audio, so a track of unknown format is empty.
    const AVStream* alpha = nullptr;  ///< A track that is part of the video.
  };

  /// Makes the demuxer discard the streams that it does not keep.
  Extras(const Input& input, bool keep_packets, std::shared_ptr<Extras> next = nullptr);

  const std::string name;
  const Tags tags;
  const Tags video_tags;
  const AVRational video_time_base;
  const std::vector<Chapter> chapters;
  const std::vector<Track> tracks;
  const HeaderExtras header;
  /// The extras of the next writer, if there is one. Each call from the reader is passed on to them.
  const std::shared_ptr<Extras> next_writer;

  /// Where timestamps skip more than this many microseconds, the input's clock has jumped.
  [[nodiscard]] double longest_gap() const { return longest_gap_; }
  [[nodiscard]] bool keeps_packets() const;

  /// Warns that content of the input is missing from the output. `what` follows "NAME is incomplete: ".
  void report_loss(const std::string& what);
  /// Records a loss that has already had its warning.
  void mark_loss() { has_loss_ = true; }
  [[nodiscard]] bool has_loss() const;

  // The reader's side.

  /// A stream has appeared that is not among `tracks`.
  void add_late_stream(const AVStream& stream);

  /// `position` counts the video's packets so far.
  void push(const AVPacket& packet, std::int64_t position);
  /// Whether audio was heard, unbroken, through most of the time between two timestamps.
  [[nodiscard]] bool sound_goes_on(double from, double to) const;
  void follow(const VideoProgress& video);
  /// Drops the packets so far, since the input goes on elsewhere.
  void forget_packets();
  /// The output begins at `start` on the video's timeline, and lasts at most `duration`. The writer's times
  /// then count from there.
  void cut(std::optional<std::int64_t> start, std::int64_t duration);
  /// Marks the end of the input. `whole` is false if the video was cut short. Only the first call counts, and
  /// every call returns its `whole`.
  bool finish(bool whole);

  // The writer's side.

  /// Returns what to add to the input's clock to get the video's timeline, as it was at the start.
  [[nodiscard]] std::optional<double> first_offset() const;
  /// Whether the output leaves out the input's beginning.
  [[nodiscard]] bool starts_late() const;
  [[nodiscard]] bool has_packets_of(const Track& track) const;
  void ignore(const Track& track);
  /// Says, once for each, which streams have appeared too late for the output's header.
  void report_late_streams(bool wants_audio);

  /// Returns the track's next packet if that is known to start before `until`, and otherwise null. The
  /// packet's times and `until` are microseconds on the video's timeline. The call never waits. A packet that
  /// follows a gap is placed only some seconds later, unless the caller `hurries` because its file ends at
  /// `until`.
  Owned<AVPacket> take(const Track& track, double until, bool hurries = false);

 private:
  struct Queue {
    double tick;
    TrackClock clock;
    PacketSpool packets{};
    bool said_overlap = false;
  };

  /// A stretch of unbroken audio, on the input's clock.
  struct Stretch {
    double start;
    double end;
  };

  void listen(double timestamp);

  double longest_gap_;
  mutable std::mutex mutex_;
  std::map<int, Queue> queues_;                        ///< The key is `Track::index`.
  std::optional<std::pair<int, double>> heard_track_;  ///< The index and the tick of the first audio track.
  std::deque<Stretch> heard_;                          ///< That track's latest stretches.
  VideoProgress video_;
  std::optional<double> first_offset_;
  std::optional<std::int64_t> start_;
  std::int64_t duration_ = INT64_MAX;
  std::optional<bool> whole_;
  std::vector<Track> late_streams_;
  std::atomic<bool> has_loss_ = false;
};

/// Returns the audio track that a player starts with, preferring those that can be decoded. Returns null if
/// there is no audio.
[[nodiscard]] const Track* main_audio(const Extras& extras);

/// Chooses in the same way among the streams of `input`, or among those that go with `video` if that is not
/// null.
[[nodiscard]] AVStream* best_audio(AVFormatContext& input, const AVStream* video);

/// Says in one line, if there are any, which `things` of the `input` are not in the output.
void log_left_out(const std::string& input, const std::string& output,
                  const std::vector<std::string>& things);

}  // namespace vpipe::io
