#include "io/write/muxer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/base/ffmpeg_log.hpp"
#include "io/base/notes.hpp"
#include "io/base/text.hpp"
#include "io/base/time.hpp"
#include "io/mux/header_writer.hpp"
#include "io/mux/open_track.hpp"
#include "io/mux/tags.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

/// Audio that starts less than this before the video is its encoder's delay; the video still starts at 0.
constexpr double kShortestLead = 50'000;
/// A clip's audio decoder is given this much from before the clip's start, which an edit list hides.
constexpr std::int64_t kClipPreRoll = 50'000;
/// The AAC encoder gives a packet at most this long after it got its samples.
constexpr double kConverterDelay = 150'000;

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

bool has_undecodable_default(const Extras& extras) {
  return std::ranges::any_of(extras.tracks, [](const Track& track) {
    return track.parameters->codec_type == AVMEDIA_TYPE_AUDIO &&
           (track.disposition & AV_DISPOSITION_DEFAULT) != 0 && !can_decode(*track.parameters);
  });
}

/// Whether a muxer found one packet damaged, and can go on without it.
bool is_refusal(int status) {
  return status == AVERROR_INVALIDDATA || status == AVERROR_PATCHWELCOME;
}

/// It is that of the input's first frame.
void drop_time_code(AVFormatContext& muxer) {
  for (AVDictionary** tags : {&muxer.metadata, &muxer.streams[0]->metadata})
    av_dict_set(tags, "timecode", nullptr, 0);
}

/// Returns the list of RFC 6381, or nothing if a track has no name there.
std::string codecs_of(const AVFormatContext& muxer, Standard video) {
  std::string list = codec_string(extradata_of(*muxer.streams[0]->codecpar), video);
  if (list.empty()) return {};
  for (const AVStream* stream : std::span(muxer.streams, muxer.nb_streams).subspan(1)) {
    const AVCodecID codec = stream->codecpar->codec_id;
    // FFmpeg numbers AAC's profiles one below their object types, and the plain one is 2.
    const std::string name = codec == AV_CODEC_ID_AAC
                                 ? "mp4a.40." + std::to_string(std::max(stream->codecpar->profile, 1) + 1)
                             : codec == AV_CODEC_ID_MP3  ? "mp4a.40.34"
                             : codec == AV_CODEC_ID_AC3  ? "ac-3"
                             : codec == AV_CODEC_ID_EAC3 ? "ec-3"
                                                         : "";
    if (name.empty()) return {};
    if (list.find(name) == std::string::npos) list += "," + name;
  }
  return list;
}

void copy_layout(const AVFormatContext& from, AVFormatContext& to) {
  av_dict_copy(&to.metadata, from.metadata, 0);
  for (const AVStream* original : std::span(from.streams, from.nb_streams)) {
    AVStream& stream = new_stream(to);
    if (avcodec_parameters_copy(stream.codecpar, original->codecpar) < 0) throw std::bad_alloc();
    stream.time_base = original->time_base;
    stream.avg_frame_rate = original->avg_frame_rate;
    stream.sample_aspect_ratio = original->sample_aspect_ratio;
    stream.disposition = original->disposition;
    av_dict_copy(&stream.metadata, original->metadata, 0);
  }
}

}  // namespace

Muxer::Muxer(const std::string& name, VideoFiles& files, Container container, const WriterOptions& options)
    : failure_("cannot write " + name),
      container_(std::move(container)),
      audio_(options.audio),
      metadata_(options.metadata),
      is_clips_(clips_of(name, options).has_value()),
      own_tags_(options.tags),
      files_(files),
      layout_(allocate_context()) {}

/// The input's other outputs may go on, and its packets would pile up for this one.
Muxer::~Muxer() {
  for (const SideStream& side : tracks_) extras_->ignore(*side.track);
}

Owned<AVFormatContext> Muxer::allocate_context() const {
  AVFormatContext* context = nullptr;
  if (avformat_alloc_output_context2(&context, nullptr, container_.muxer, nullptr) < 0) {
    throw Error(failure_ + ": this FFmpeg has no muxer for " + container_.name);
  }
  return own(context);
}

void Muxer::begin(const VideoFormat& format, std::shared_ptr<Extras> extras) {
  format_ = format;
  extras_ = std::move(extras);
  video_.stream = &new_stream(*layout_);
  start_video_track();
  for (SoundStream& side : sounds_) {
    side.stream = &new_stream(*layout_);
    side.sound->describe(*side.stream->codecpar);
    complete_description(*side.stream);
    if (&side == &sounds_.front()) side.stream->disposition = AV_DISPOSITION_DEFAULT;
  }
  if (extras_) add_extras();
  add_own_tags();
}

void Muxer::start_video_track() {
  video_track_.emplace(*video_.stream, format_, container_, extras_ ? extras_->video_time_base.den : 1000);
}

void Muxer::complete_description(AVStream& stream) const {
  // Told of more, FFmpeg 7.1 adds tags that older players take for a track. AAC's own header has the truth.
  if (container_.kind == Kind::flv && channel_count(*stream.codecpar) > 2)
    set_usual_layout(*stream.codecpar, 2);
  stream.time_base = {1, stream.codecpar->sample_rate > 0 ? stream.codecpar->sample_rate : 1000};
}

void Muxer::add_extras() {
  std::vector<std::string> left_out;
  add_tracks(left_out);
  if (!container_.holds_chapters() && !extras_->chapters.empty()) left_out.emplace_back("the chapters");
  add_tags(left_out);
  header_extras_ = fit_header_extras(extras_->header, extras_->name, container_, metadata_, left_out);
  log_left_out(extras_->name, container_.name, left_out);
}

void Muxer::add_tracks(std::vector<std::string>& left_out) {
  const auto offset = extras_->first_offset();
  for (const Track& track : extras_->tracks) {
    const bool is_audio = track.parameters->codec_type == AVMEDIA_TYPE_AUDIO;
    const bool is_wanted =
        !is_unwanted(track, audio_) && (metadata_ == Metadata::all || !is_flight_log(track));
    if (is_wanted && add_track(track)) {
      const double lead = is_audio && track.start && offset ? -(*track.start + *offset) : 0;
      if (extras_->starts_late() || lead < kShortestLead || lead >= extras_->longest_gap()) continue;
      if (is_clips_) {
        note_change("{}: the sound before the first frame is left out of the clips", extras_->name);
      } else {
        lead_ = std::max<std::int64_t>(lead_, std::llround(lead));
      }
      continue;
    }
    const bool is_lost = is_lost_sound(track);
    extras_->ignore(track);
    if (is_wanted && is_lost) {
      extras_->mark_loss();
      note_loss("{}: left out of the {} output: {}", extras_->name, container_.name, track.description);
    } else if (is_wanted) {
      left_out.push_back(track.description);
    }
  }
}

/// A track that nothing can decode is no loss beside one that can be, since that is what a player would play.
bool Muxer::is_lost_sound(const Track& track) const {
  const AVCodecParameters& sound = *track.parameters;
  return sound.codec_type == AVMEDIA_TYPE_AUDIO && extras_->has_packets_of(track) &&
         !is_undescribed_audio(sound) &&
         (can_decode(sound) || !can_decode(*main_audio(*extras_)->parameters));
}

bool Muxer::add_track(const Track& track) {
  const bool is_attachment = track.parameters->codec_type == AVMEDIA_TYPE_ATTACHMENT;
  if (!is_attachment && !extras_->has_packets_of(track)) return false;
  if (container_.kind == Kind::flv && (&track != main_audio(*extras_) || !sounds_.empty())) return false;
  auto writer = open_track(track, extras_->name, container_, audio_);
  if (!writer) return false;

  AVStream& stream = new_stream(*layout_);
  writer->describe(*stream.codecpar);
  complete_description(stream);
  stream.disposition = track.disposition;
  // Players start with the default track, so that must be the one which can be decoded.
  if (track.parameters->codec_type == AVMEDIA_TYPE_AUDIO && has_undecodable_default(*extras_)) {
    stream.disposition &= ~AV_DISPOSITION_DEFAULT;
    if (&track == main_audio(*extras_)) stream.disposition |= AV_DISPOSITION_DEFAULT;
  }
  // An attachment's tags are its name and type, without which it cannot be written.
  copy_tags(tags_to_keep(track.tags, is_attachment ? Metadata::safe : metadata_), &stream.metadata);
  if (const auto* title = av_dict_get(stream.metadata, "title", nullptr, 0);
      title != nullptr && container_.is_iso()) {
    av_dict_set(&stream.metadata, "handler_name", title->value, 0);  // Where most players look for it.
  }
  if (!is_attachment) tracks_.push_back({{&stream}, &track, std::move(writer)});
  return true;
}

void Muxer::add_tags(std::vector<std::string>& left_out) {
  const Tags tags = tags_to_keep(extras_->tags, metadata_);
  copy_tags(tags, &layout_->metadata);
  copy_tags(tags_to_keep(extras_->video_tags, metadata_), &video_.stream->metadata);
  if (extras_->starts_late()) drop_time_code(*layout_);
  const auto keys = tags_without_place(tags, container_);
  writes_any_key_ = !keys.empty() && metadata_ == Metadata::all && container_.is_iso();
  if (!keys.empty() && !writes_any_key_)
    left_out.push_back((keys.size() == 1 ? "the tag " : "the tags ") + joined(keys));
  if (metadata_ == Metadata::safe && has_location(*extras_))
    note_change("{}: its location is left out; `metadata = all` keeps it", extras_->name);
}

void Muxer::add_own_tags() {
  copy_tags(own_tags_, &layout_->metadata);
  const auto keys = tags_without_place(own_tags_, container_);
  if (keys.empty()) return;
  writes_any_key_ = container_.is_iso();
  if (!writes_any_key_) spdlog::warn("{} has no place for the tags {}", container_.name, joined(keys));
}

/// `until` is on the video's timeline.
void Muxer::add_chapters(double until) {
  if (!extras_ || !container_.holds_chapters()) return;
  const auto shift = static_cast<double>(lead_ - origin_);
  copy_chapters(extras_->chapters, extras_->first_offset().value_or(0) + shift, until + shift, metadata_,
                *context_);
}

void Muxer::write_header(const Packet& first) {
  video_track_->take_header(first);
  context_ = allocate_context();
  copy_layout(*layout_, *context_);
  add_hdr_metadata(*context_->streams[0], format_);
  if (container_.is_piped) add_chapters(std::numeric_limits<double>::infinity());
  io_.connect(*context_, files_.header_file(),
              add_header_extras(header_extras_, container_, writes_any_key_, *context_));
  Dictionary options;
  if (container_.is_iso()) {
    give_subtitles_the_finest_ticks(*context_);
    // A pipe cannot take an index at the front, so there it comes in pieces.
    const std::string index =
        container_.is_piped ? "frag_keyframe+delay_moov+default_base_moof" : "faststart";
    options.set("movflags", index + (writes_any_key_ ? "+use_metadata_tags" : ""));
    options.set("movie_timescale", std::to_string(video_.stream->time_base.den));
    context_->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;  // FLAC in MP4, before FFmpeg 6.
  }
  if (container_.is_fragmented_hls()) {
    // The header waits for the first segment's packets, since AC-3 describes itself only there.
    options.set("movflags", "frag_custom+delay_moov+default_base_moof+skip_trailer");
    owes_header_ = true;
  }
  if (container_.is_transport_stream()) context_->max_delay = 700'000;  // How early a packet is sent.
  take_ffmpeg_error();
  require(avformat_write_header(context_.get(), options.address()));
  if (container_.kind == Kind::hls) files_.set_codecs(codecs_of(*layout_, container_.codec));
  write_pre_roll();
}

void Muxer::write(const Packet& packet, bool starts_file) {
  if (starts_file) cut(packet);
  if (!context_) write_header(packet);
  video_track_->write(packet, [this](AVPacket& video) { write_video(video); });
}

/// Writes what the muxer holds of an HLS segment.
void Muxer::flush_segment() {
  require(av_interleaved_write_frame(context_.get(), nullptr));
  if (std::exchange(owes_header_, false)) {  // The first flush gives only the header.
    io_.flush_segment(*context_);
    io_.connect(*context_, files_.file());
  }
  io_.flush_segment(*context_);
}

/// HLS is one stream in pieces. Other segments are files of their own, which start at time 0.
void Muxer::cut(const Packet& key) {
  if (container_.kind == Kind::hls) {
    video_track_->end_fragment(key, [this](AVPacket& video) { write_video(video); });
    write_tracks(static_cast<double>(key.dts), Flush::file);
    write_sounds(key.dts, false);
    flush_segment();
    files_.cut(key);
    return io_.connect(*context_, files_.file());
  }
  end_file(static_cast<double>(key.pts), false);
  files_.cut(key);
  context_.reset();
  origin_ = key.pts + lead_;
  start_video_track();
  video_.last_dts = AV_NOPTS_VALUE;
  for (Stream& side : tracks_) side.last_dts = AV_NOPTS_VALUE;
  for (Stream& side : sounds_) side.last_dts = AV_NOPTS_VALUE;
  drop_time_code(*layout_);
}

/// `until` is on the video's timeline.
void Muxer::end_file(double until, bool is_last) {
  video_track_->finish([this](AVPacket& video) { write_video(video); });
  write_tracks(until, is_last ? Flush::all : Flush::file);
  write_sounds(video_track_->end(), is_last);
  if (!container_.is_piped) add_chapters(until);
  if (container_.is_fragmented_hls()) flush_segment();
  io_.expect_index();
  require(av_write_trailer(context_.get()));
  avio_flush(context_->pb);
  require(0);
}

void Muxer::write_video(AVPacket& packet) {
  write_tracks(static_cast<double>(packet.dts), Flush::none);
  write_sounds(packet.dts, false);
  packet.pts += lead_;
  packet.dts += lead_;
  require(interleave(video_, packet));
}

/// `end` is where the file ends on the video's timeline, if that is known yet.
int Muxer::write_side(SideStream& side, AVPacket& packet, double end) {
  const bool is_audio = side.track->parameters->codec_type == AVMEDIA_TYPE_AUDIO;
  const bool is_cut = is_clips_ || (files_.segment_length() && container_.kind != Kind::hls);
  if (is_audio ? !is_clips_ : !is_cut) return interleave(side, packet);
  side.carried.push_back(own(av_packet_clone(&packet)));
  if (!is_audio) return 0;
  while (side.carried.front()->pts < packet.pts - kSecond) side.carried.pop_front();
  const double room = end - static_cast<double>(packet.pts);
  if (room < kMillisecond) return 0;
  if (container_.is_iso())
    packet.duration = std::llround(std::min(static_cast<double>(packet.duration), room));
  return interleave(side, packet);
}

/// A subtitle waits until it has ended, since a cut may yet divide it between two files.
void Muxer::write_cues(SideStream& side, double until, Flush flush) {
  const double end = until + static_cast<double>(lead_);
  for (Owned<AVPacket>& cue : std::exchange(side.carried, {})) {
    const std::int64_t cue_end = cue->pts + cue->duration;
    const bool lasts = static_cast<double>(cue_end) > end;
    if (flush == Flush::none && (lasts || !side.carried.empty())) {
      side.carried.push_back(std::move(cue));
      continue;
    }
    if (lasts) side.carried.push_back(own(av_packet_clone(cue.get())));
    const bool has_length = cue->duration > 0;
    cue->pts = cue->dts = std::max(cue->pts, origin_);
    cue->duration = (lasts ? std::llround(end) : cue_end) - cue->pts;
    if (!has_length) cue->duration = 0;
    if (has_length && cue->duration < kMillisecond) continue;
    if (const int status = interleave(side, *cue); !is_refusal(status)) require(status);
  }
}

/// Without an edit list, a packet goes to the clip in which it starts.
void Muxer::write_pre_roll() {
  for (SideStream& side : tracks_) {
    if (side.track->parameters->codec_type != AVMEDIA_TYPE_AUDIO) continue;
    for (const auto& packet : side.carried) {
      const bool is_needed = container_.is_iso() ? packet->pts + packet->duration > origin_ - kClipPreRoll
                                                 : packet->pts > origin_ - kMillisecond;
      if (!is_needed) continue;
      if (const int status = interleave(side, *own(av_packet_clone(packet.get()))); !is_refusal(status))
        require(status);
    }
  }
}

void Muxer::write_tracks(double until, Flush flush) {
  for (SideStream& side : tracks_) {
    const bool is_audio = side.track->parameters->codec_type == AVMEDIA_TYPE_AUDIO;
    const double overrun = is_clips_ && is_audio && flush == Flush::file ? kConverterDelay : 0;
    bool sound = true;
    const TrackWriter::Emit emit = [&](AVPacket& packet) {
      const int status = write_side(side, packet, flush == Flush::none ? INFINITY : until);
      sound &= !is_refusal(status);
      require(is_refusal(status) ? 0 : status);
    };
    while (const auto packet = extras_->take(*side.track, until + overrun, flush != Flush::none)) {
      packet->pts = packet->dts += lead_;
      if (!side.writer->write(*packet, emit)) sound = false;
    }
    if (flush == Flush::all) side.writer->finish(emit);
    if (!is_audio) write_cues(side, until, flush);
    if (sound || std::exchange(side.is_damaged, true)) continue;
    extras_->mark_loss();
    log_damage(extras_->name, *side.track);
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
  packet.pts -= origin_;
  packet.dts -= origin_;
  // av_packet_rescale_ts would also scale a field that FFmpeg 4.4's subtitles still hold in their own unit.
  for (std::int64_t* time : {&packet.pts, &packet.dts, &packet.duration}) {
    *time = av_rescale_q(*time, kMicroseconds, context_->streams[packet.stream_index]->time_base);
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

/// Muxers leave the tracks of a video a little unequal, which is no loss.
bool Muxer::has_later_sound() {
  const std::int64_t end = video_track_->end() + kSecond / 4;
  for (const SideStream& side : tracks_) {
    if (side.track->parameters->codec_type != AVMEDIA_TYPE_AUDIO) continue;
    while (const auto packet = extras_->take(*side.track, INFINITY, true)) {
      if (packet->pts > end) return true;
    }
  }
  return false;
}

std::int64_t Muxer::close() {
  if (!context_) throw Error(failure_ + ": there is no frame to write");
  const bool whole = extras_ && extras_->finish(false);
  end_file(whole && !is_clips_ ? std::numeric_limits<double>::infinity()
                               : static_cast<double>(video_track_->end()),
           true);
  if (whole && is_clips_ && has_later_sound())
    note_change("{}: the sound after the last frame is left out of the clips", extras_->name);
  if (extras_) extras_->report_late_streams(audio_ != Audio::none);
  return files_.close(end_ - lead_);
}

void Muxer::require(int status) const {
  io_.throw_if_failed();
  if (status >= 0) return;
  const std::string logged_error = take_ffmpeg_error();
  throw Error(failure_ + ": " + (logged_error.empty() ? error_text(status) : logged_error));
}

}  // namespace vpipe::io
