#include "mux/muxer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "joined.hpp"
#include "log.hpp"
#include "mux/tags.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

/// Audio that starts less than this before the video is its encoder's delay; the video still starts at 0.
constexpr double kShortestLead = 50'000;

/// The MP4 muxer compares other tracks' ticks with a subtitle's to tell when that has ended. With fewer than
/// theirs it ends early, and one that overlaps it is then put off.
void give_subtitles_the_finest_ticks(AVFormatContext& muxer) {
  const std::span streams(muxer.streams, muxer.nb_streams);
  int finest = 1;
  for (const AVStream* stream : streams) finest = std::max(finest, stream->time_base.den);
  for (AVStream* stream : streams) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE) stream->time_base = {1, finest};
  }
}

}  // namespace

void log_left_out(const Extras& extras, const std::string& container,
                  const std::vector<std::string>& things) {
  if (!things.empty())
    log_note(extras.name + ": left out of the " + container + " output: " + joined(things));
}

Muxer::Muxer(const std::string& path, Container container)
    : failure_("cannot write " + (path == "-" ? "standard output" : path)),
      container_(std::move(container)),
      files_(path) {
  allocate_context();
}

Muxer::Muxer(const Sink& sink, Container container)
    : failure_("cannot write to the sink"), container_(std::move(container)), files_(sink) {
  allocate_context();
}

void Muxer::allocate_context() {
  AVFormatContext* context = nullptr;
  if (avformat_alloc_output_context2(&context, nullptr, container_.muxer, nullptr) < 0) {
    throw Error(failure_ + ": this FFmpeg has no muxer for " + container_.name);
  }
  context_ = own(context);
}

void Muxer::begin(const VideoFormat& format, std::shared_ptr<Extras> extras, Audio audio) {
  extras_ = std::move(extras);
  video_.stream = &new_stream(*context_);
  video_track_.emplace(*video_.stream, format, container_, extras_ ? extras_->video_time_base.den : 1000);
  for (SoundStream& side : sounds_) {
    side.stream = &new_stream(*context_);
    side.sound->describe(*side.stream->codecpar);
    complete_description(*side.stream);
    if (&side == &sounds_.front()) side.stream->disposition = AV_DISPOSITION_DEFAULT;
  }
  if (extras_) add_extras(audio);
}

void Muxer::complete_description(AVStream& stream) const {
  // Told of more, FFmpeg 7.1 adds tags that older players take for a track. AAC's own header has the truth.
  if (container_.kind == Kind::flv && channel_count(*stream.codecpar) > 2)
    set_usual_layout(*stream.codecpar, 2);
  stream.time_base = {1, stream.codecpar->sample_rate > 0 ? stream.codecpar->sample_rate : 1000};
}

void Muxer::add_extras(Audio audio) {
  const auto offset = extras_->first_offset();
  std::vector<std::string> lost;
  for (const Track& track : extras_->tracks) {
    if (is_unwanted(track, audio) || !add_track(track, audio)) {
      extras_->ignore(track);
      if (!is_unwanted(track, audio)) lost.push_back(track.description);
    } else if (track.parameters->codec_type == AVMEDIA_TYPE_AUDIO && track.start && offset) {
      const double lead = -(*track.start + *offset);
      if (lead >= kShortestLead && lead < extras_->longest_gap())
        lead_ = std::max<std::int64_t>(lead_, std::llround(lead));
    }
  }
  if (!container_.holds_chapters() && !extras_->chapters.empty()) lost.emplace_back("the chapters");
  copy_tags(extras_->tags, &context_->metadata);
  copy_tags(extras_->video_tags, &video_.stream->metadata);
  if (const auto keys = tags_without_place(extras_->tags, container_); !keys.empty()) {
    lost.push_back((keys.size() == 1 ? "the tag " : "the tags ") + joined(keys));
  }
  log_left_out(*extras_, container_.name, lost);
}

bool Muxer::add_track(const Track& track, Audio audio) {
  const bool is_attachment = track.parameters->codec_type == AVMEDIA_TYPE_ATTACHMENT;
  if (!is_attachment && !extras_->has_packets_of(track)) return false;
  if (container_.kind == Kind::flv && (&track != main_audio(*extras_) || !sounds_.empty())) return false;
  auto writer = open_track(track, extras_->name, container_, audio);
  if (!writer) return false;

  AVStream& stream = new_stream(*context_);
  writer->describe(*stream.codecpar);
  complete_description(stream);
  stream.disposition = track.disposition;
  copy_tags(track.tags, &stream.metadata);
  if (const auto* title = av_dict_get(stream.metadata, "title", nullptr, 0);
      title != nullptr && container_.is_iso()) {
    av_dict_set(&stream.metadata, "handler_name", title->value, 0);  // Where most players look for it.
  }
  if (!is_attachment) tracks_.push_back({{&stream}, &track, std::move(writer)});
  return true;
}

/// `until` is on the video's timeline.
void Muxer::add_chapters(double until) {
  if (!extras_ || !container_.holds_chapters()) return;
  const auto lead = static_cast<double>(lead_);
  copy_chapters(extras_->chapters, extras_->first_offset().value_or(0) + lead, until + lead, *context_);
}

void Muxer::write_header(const Packet& first) {
  video_track_->take_header(first);
  if (container_.is_piped) add_chapters(std::numeric_limits<double>::infinity());
  Dictionary options;
  container_.kind == Kind::hls ? files_.serve_playlist(*context_, options) : files_.serve(*context_);
  if (container_.is_iso()) {
    give_subtitles_the_finest_ticks(*context_);
    // A pipe cannot take an index at the front, so there it comes in pieces.
    options.set("movflags",
                files_.is_seekable() ? "faststart" : "frag_keyframe+delay_moov+default_base_moof");
    options.set("movie_timescale", std::to_string(video_.stream->time_base.den));
    context_->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;  // FLAC in MP4, before FFmpeg 6.
  }
  if (container_.is_transport_stream()) context_->max_delay = 700'000;  // How early a packet is sent.
  if (container_.kind == Kind::hls) {
    options.set("hls_playlist_type", "vod");
    options.set("hls_time", "4");
    options.set("hls_flags", "independent_segments");
  }
  take_ffmpeg_complaint();
  require(avformat_write_header(context_.get(), options.address()));
  has_header_ = true;
}

void Muxer::write(const Packet& packet) {
  if (!has_header_) write_header(packet);
  video_track_->write(packet, [this](AVPacket& video) { write_video(video); });
}

void Muxer::write_video(AVPacket& packet) {
  write_tracks(static_cast<double>(packet.dts), false);
  write_sounds(packet.dts, false);
  packet.pts += lead_;
  packet.dts += lead_;
  require(interleave(video_, packet));
}

void Muxer::write_tracks(double until, bool finish) {
  for (SideStream& side : tracks_) {
    bool sound = true;
    const TrackWriter::Emit emit = [&](AVPacket& packet) {
      const int status = interleave(side, packet);
      const bool is_refused = status == AVERROR_INVALIDDATA || status == AVERROR_PATCHWELCOME;
      sound &= !is_refused;
      require(is_refused ? 0 : status);
    };
    while (const auto packet = extras_->take(*side.track, until)) {
      packet->pts = packet->dts += lead_;
      if (!side.writer->write(*packet, emit)) sound = false;
    }
    if (finish) side.writer->finish(emit);
    if (!sound && !std::exchange(side.is_damaged, true)) log_damage(extras_->name, *side.track);
  }
}

void Muxer::write_sounds(std::int64_t until, bool finish) {
  for (SoundStream& side : sounds_) {
    while (const auto packet = side.sound->take(until)) {
      if (finish) packet->duration = std::min(packet->duration, until - packet->pts);
      packet->pts = packet->dts += lead_;
      require(interleave(side, *packet));
    }
  }
}

int Muxer::interleave(Stream& stream, AVPacket& packet) {
  packet.stream_index = stream.stream->index;
  packet.pos = -1;
  end_ = std::max(end_, packet.pts + packet.duration);
  // av_packet_rescale_ts would also scale a field that FFmpeg 4.4's subtitles still hold in their own unit.
  for (std::int64_t* time : {&packet.pts, &packet.dts, &packet.duration}) {
    *time = av_rescale_q(*time, kMicroseconds, stream.stream->time_base);
  }
  // Times that differ may round to one tick. Subtitles may share theirs, but not in MP4.
  const bool may_repeat =
      stream.stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && !container_.is_iso();
  if (stream.last_dts != AV_NOPTS_VALUE)
    packet.dts = std::max(packet.dts, stream.last_dts + (may_repeat ? 0 : 1));
  packet.pts = std::max(packet.pts, packet.dts);
  stream.last_dts = packet.dts;
  return av_interleaved_write_frame(context_.get(), &packet);
}

std::int64_t Muxer::close() {
  if (!has_header_) throw Error(failure_ + ": there is no frame to write");
  const bool whole = extras_ && extras_->finish(false);
  const double until =
      whole ? std::numeric_limits<double>::infinity() : static_cast<double>(video_track_->end());
  video_track_->finish([this](AVPacket& video) { write_video(video); });
  write_tracks(until, true);
  write_sounds(video_track_->end(), true);
  if (!container_.is_piped) add_chapters(until);
  require(av_write_trailer(context_.get()));
  return files_.close(static_cast<double>(end_ - lead_) / AV_TIME_BASE);
}

void Muxer::require(int status) const {
  files_.throw_if_failed();
  if (status >= 0) return;
  const std::string complaint = take_ffmpeg_complaint();
  throw Error(failure_ + ": " + (complaint.empty() ? error_text(status) : complaint));
}

}  // namespace vpipe::io
