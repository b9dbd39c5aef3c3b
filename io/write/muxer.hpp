#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/extras/extras.hpp"
#include "io/mux/container.hpp"
#include "io/mux/output_io.hpp"
#include "io/mux/soundtrack.hpp"
#include "io/mux/track_writer.hpp"
#include "io/mux/video_track.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

[[nodiscard]] inline bool is_unwanted(const Track& track, Audio audio) {
  return audio == Audio::none && track.parameters->codec_type == AVMEDIA_TYPE_AUDIO;
}

/// Does a `Writer`'s work for a container: it interleaves the video with an input's other tracks.
class Muxer {
 public:
  /// `name` is the output's, for messages. `files` must outlive it.
  Muxer(const std::string& name, VideoFiles& files, Container container, const WriterOptions& options);
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  ~Muxer();

  /// Call it before `begin`. `sound` is `Samples` or a file's name.
  template <class Sound>
  void add_sound(Sound sound) {
    if (container_.kind == Container::Kind::flv && !sounds_.empty())
      throw UsageError("FLV holds one audio track");
    sounds_.push_back({{}, std::make_unique<Soundtrack>(std::move(sound), container_, audio_)});
  }

  void begin(const VideoFormat& format, std::shared_ptr<Extras> extras);
  void write(const Packet& packet, bool starts_file);
  std::int64_t close();

 private:
  struct Stream {
    AVStream* stream = nullptr;  ///< The stream belongs to `layout_`.
    std::int64_t last_dts = AV_NOPTS_VALUE;
  };

  struct SideStream : Stream {
    const Track* track = nullptr;
    std::unique_ptr<TrackWriter> writer{};
    bool is_damaged = false;
    /// What the next file may need: subtitles that have not ended, or the latest packets of a clip's audio.
    std::deque<Owned<AVPacket>> carried{};
  };

  struct SoundStream : Stream {
    std::unique_ptr<Soundtrack> sound{};
  };

  [[nodiscard]] Owned<AVFormatContext> allocate_context() const;
  void start_video_track();
  void complete_description(AVStream& stream) const;
  void add_extras();
  void add_tracks(std::vector<std::string>& left_out);
  bool add_track(const Track& track);
  [[nodiscard]] bool is_lost_sound(const Track& track) const;
  void add_tags(std::vector<std::string>& left_out);
  void add_own_tags();
  void add_chapters(double until);
  void write_header(const Packet& first);
  void end_file(double until, bool is_last);
  void flush_segment();
  void cut(const Packet& key);
  void write_video(AVPacket& packet);
  enum class Flush { none, file, all };
  void write_tracks(double until, Flush flush);
  int write_side(SideStream& side, AVPacket& packet, double end);
  void write_cues(SideStream& side, double until, Flush flush);
  void write_pre_roll();
  bool has_later_sound();
  void write_sounds(std::int64_t until, bool finish);
  int interleave(Stream& stream, AVPacket& packet);
  void require(int status) const;

  std::string failure_;
  Container container_;
  Audio audio_;
  Metadata metadata_;
  bool is_clips_;
  Tags own_tags_;
  VideoFiles& files_;
  OutputIo io_;
  VideoFormat format_;
  std::shared_ptr<Extras> extras_;
  Owned<AVFormatContext> layout_;  ///< The tracks and tags. Each file gets a copy, since muxers change them.
  /// The muxer of the file that is being written. It is null before the header.
  Owned<AVFormatContext> context_;
  Stream video_;
  std::optional<VideoTrack> video_track_;
  std::vector<SideStream> tracks_;
  std::vector<SoundStream> sounds_;
  HeaderExtras header_extras_;
  bool writes_any_key_ = false;  ///< An MP4 or MOV has its tags as QuickTime keys.
  bool owes_header_ = false;     ///< The header of fragmented HLS is not written yet.

  // These are in microseconds.
  std::int64_t lead_ = 0;    ///< How long the audio plays before the first frame.
  std::int64_t origin_ = 0;  ///< Where the present file starts, with the lead.
  std::int64_t end_ = 0;     ///< The end of all that was written.
};

}  // namespace vpipe::io
