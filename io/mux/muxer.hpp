#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "extras/extras.hpp"
#include "mux/container.hpp"
#include "mux/muxer_files.hpp"
#include "mux/soundtrack.hpp"
#include "mux/track_writer.hpp"
#include "mux/video_track.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

[[nodiscard]] inline bool is_unwanted(const Track& track, Audio audio) {
  return audio == Audio::none && track.parameters->codec_type == AVMEDIA_TYPE_AUDIO;
}

/// Says in one line, if there are any, which `things` of the input are not in the output.
void log_left_out(const Extras& extras, const std::string& container, const std::vector<std::string>& things);

/// A `Writer` for a container: it interleaves the video with an input's other tracks.
class Muxer {
 public:
  Muxer(const std::string& path, Container container);
  Muxer(const Sink& sink, Container container);

  /// Before `begin`. `sound` is `Samples` or a file's name.
  template <class Sound>
  void add_sound(Sound sound, Audio audio) {
    if (container_.kind == Container::Kind::flv && !sounds_.empty())
      throw UsageError("FLV holds one audio track");
    sounds_.push_back({{}, std::make_unique<Soundtrack>(std::move(sound), container_, audio)});
  }

  void begin(const VideoFormat& format, std::shared_ptr<Extras> extras, Audio audio);
  void write(const Packet& packet);
  std::int64_t close();
  void publish() { files_.publish(); }

 private:
  struct Stream {
    AVStream* stream = nullptr;
    std::int64_t last_dts = AV_NOPTS_VALUE;
  };

  struct SideStream : Stream {
    const Track* track = nullptr;
    std::unique_ptr<TrackWriter> writer{};
    bool is_damaged = false;
  };

  struct SoundStream : Stream {
    std::unique_ptr<Soundtrack> sound{};
  };

  void allocate_context();
  void complete_description(AVStream& stream) const;
  void add_extras(Audio audio);
  bool add_track(const Track& track, Audio audio);
  void add_chapters(double until);
  void write_header(const Packet& first);
  void write_video(AVPacket& packet);
  void write_tracks(double until, bool finish);
  void write_sounds(std::int64_t until, bool finish);
  int interleave(Stream& stream, AVPacket& packet);
  void require(int status) const;

  std::string failure_;
  Container container_;
  MuxerFiles files_;
  std::shared_ptr<Extras> extras_;
  Owned<AVFormatContext> context_;
  Stream video_;
  std::optional<VideoTrack> video_track_;
  std::vector<SideStream> tracks_;
  std::vector<SoundStream> sounds_;
  bool has_header_ = false;

  // In microseconds.
  std::int64_t lead_ = 0;  ///< How long the audio plays before the first frame.
  std::int64_t end_ = 0;   ///< Of all that was written.
};

}  // namespace vpipe::io
