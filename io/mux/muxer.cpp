#include "mux/muxer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "log.hpp"
#include "mux/tags.hpp"
#include "nal_units.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

/// Audio that starts less than this before the video is its encoder's delay; the video still starts at 0.
constexpr double kShortestLead = 50'000;

/// Ticks in which both the frame rate and the input's own timestamps are exact, if such are not too fine.
int ticks_per_second(Rational rate, int input_ticks) {
  constexpr std::int64_t kFewest = 10'000;
  constexpr std::int64_t kMost = 240'000;  // Microseconds still round back to these.
  std::int64_t ticks = std::lcm<std::int64_t>(rate.num, input_ticks);
  if (ticks > kMost) ticks = input_ticks <= kMost ? input_ticks : std::min<std::int64_t>(rate.num, kMost);
  return static_cast<int>(ticks * ((kFewest + ticks - 1) / ticks));
}

/// The SPS and PPS that a key frame starts with.
std::span<const std::uint8_t> parameter_sets(std::span<const std::uint8_t> packet) {
  std::size_t size = 0;
  for (NalUnits units(packet, 0);;) {
    const auto unit = units.next();
    const int type = unit.empty() ? 1 : unit[0] & 0x1f;
    if (type == 7 || type == 8) size = packet.size() - units.rest().size();
    if (type <= 5) return packet.first(size);
  }
}

std::string listed(const std::vector<std::string>& things) {
  std::string text;
  for (const std::string& thing : things) text += (text.empty() ? "" : ", ") + thing;
  return text;
}

}  // namespace

void log_left_out(const Extras& extras, const std::string& container,
                  const std::vector<std::string>& things) {
  if (!things.empty())
    log_note(extras.name + ": left out of the " + container + " output: " + listed(things));
}

Muxer::Muxer(const std::string& path, Container container)
    : failure_("cannot write " + (path == "-" ? "standard output" : path)),
      container_(std::move(container)),
      files_(path) {
  AVFormatContext* context = nullptr;
  if (avformat_alloc_output_context2(&context, nullptr, container_.muxer, nullptr) < 0) {
    throw Error(failure_ + ": this FFmpeg has no muxer for " + container_.name);
  }
  context_ = own(context);
}

void Muxer::begin(const VideoFormat& format, std::shared_ptr<Extras> extras, Audio audio) {
  extras_ = std::move(extras);
  add_video(format);
  if (extras_) add_extras(audio);
}

AVStream& Muxer::add_stream() {
  AVStream* stream = avformat_new_stream(context_.get(), nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  return *stream;
}

void Muxer::add_video(const VideoFormat& format) {
  AVStream& stream = *(video_.stream = &add_stream());
  AVCodecParameters& parameters = *stream.codecpar;
  parameters.codec_type = AVMEDIA_TYPE_VIDEO;
  parameters.codec_id = AV_CODEC_ID_H264;
  parameters.width = format.width;
  parameters.height = format.height;
  parameters.format = AV_PIX_FMT_YUV420P;
  parameters.color_primaries = static_cast<AVColorPrimaries>(format.color.primaries);
  parameters.color_trc = static_cast<AVColorTransferCharacteristic>(format.color.transfer);
  parameters.color_space = static_cast<AVColorSpace>(format.color.matrix);
  parameters.chroma_location = format.color.centred_chroma ? AVCHROMA_LOC_CENTER : AVCHROMA_LOC_LEFT;
  parameters.color_range = format.color.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  parameters.sample_aspect_ratio =
      stream.sample_aspect_ratio = {format.sample_aspect.num, format.sample_aspect.den};
  stream.disposition = AV_DISPOSITION_DEFAULT;
  stream.avg_frame_rate = {format.frame_rate.num, format.frame_rate.den};
  // AVI stores a frame for each tick. Formats that have a clock of their own replace this.
  stream.time_base =
      std::string_view(container_.muxer) == "avi"
          ? av_inv_q(stream.avg_frame_rate)
          : AVRational{1, ticks_per_second(format.frame_rate, extras_ ? extras_->video_time_base.den : 1000)};
  period_ = av_rescale_q(1, av_inv_q(stream.avg_frame_rate), kMicroseconds);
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
  if (container_.holds_chapters()) {
    copy_chapters(extras_->chapters, offset.value_or(0) + static_cast<double>(lead_), *context_);
  } else if (!extras_->chapters.empty()) {
    lost.emplace_back("the chapters");
  }
  copy_tags(extras_->tags, &context_->metadata);
  copy_tags(extras_->video_tags, &video_.stream->metadata);
  if (const auto keys = tags_without_place(extras_->tags, container_); !keys.empty()) {
    lost.push_back((keys.size() == 1 ? "the tag " : "the tags ") + listed(keys));
  }
  log_left_out(*extras_, container_.name, lost);
}

bool Muxer::add_track(const Track& track, Audio audio) {
  const bool is_attachment = track.parameters->codec_type == AVMEDIA_TYPE_ATTACHMENT;
  const bool is_full = container_.kind == Kind::flv && !tracks_.empty();
  if (is_full || (!is_attachment && !extras_->has_packets_of(track))) return false;
  auto writer = open_track(track, extras_->name, container_, audio);
  if (!writer) return false;

  AVStream& stream = add_stream();
  writer->describe(*stream.codecpar);
  stream.time_base = {1, stream.codecpar->sample_rate > 0 ? stream.codecpar->sample_rate : 1000};
  stream.disposition = track.disposition;
  copy_tags(track.tags, &stream.metadata);
  if (!is_attachment) tracks_.push_back({{&stream}, &track, std::move(writer)});
  return true;
}

void Muxer::write_header(const Packet& first) {
  if (parameter_sets(first.data).empty()) throw UsageError(failure_ + ": the first packet is no key frame");
  set_extradata(*video_.stream->codecpar, parameter_sets(first.data));
  Dictionary options;
  container_.kind == Kind::hls ? files_.serve_playlist(*context_, options) : files_.serve(*context_);
  if (container_.is_iso()) {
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
  write_tracks(static_cast<double>(packet.dts), false);

  auto data = packet.data;
  const auto header = extradata_of(*video_.stream->codecpar);
  const bool has_one_header = container_.kind != Kind::other && !container_.is_transport_stream();
  if (has_one_header && std::ranges::equal(parameter_sets(data), header)) data = data.subspan(header.size());
  require(av_new_packet(packet_.get(), static_cast<int>(data.size())));
  std::ranges::copy(data, packet_->data);
  packet_->pts = packet.pts + lead_;
  packet_->dts = packet.dts + lead_;
  packet_->duration = packet.duration > 0 ? packet.duration : period_;
  packet_->flags = packet.keyframe ? AV_PKT_FLAG_KEY : 0;
  video_end_ = std::max(video_end_, packet.pts + packet_->duration);
  require(interleave(video_, *packet_));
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
    if (!sound && !std::exchange(side.is_damaged, true)) {
      log_warning(extras_->name + ": " + side.track->description +
                  " is damaged; carrying on with the rest of it");
    }
  }
}

int Muxer::interleave(Stream& stream, AVPacket& packet) {
  packet.stream_index = stream.stream->index;
  packet.pos = -1;
  av_packet_rescale_ts(&packet, kMicroseconds, stream.stream->time_base);
  // Times that differ may round to one tick.
  if (stream.last_dts != AV_NOPTS_VALUE) packet.dts = std::max(packet.dts, stream.last_dts + 1);
  packet.pts = std::max(packet.pts, packet.dts);
  stream.last_dts = packet.dts;
  return av_interleaved_write_frame(context_.get(), &packet);
}

std::int64_t Muxer::close() {
  if (!has_header_) throw Error(failure_ + ": there is no frame to write");
  const bool whole = extras_ && extras_->finish(false);
  write_tracks(whole ? std::numeric_limits<double>::infinity() : static_cast<double>(video_end_), true);
  require(av_write_trailer(context_.get()));
  return files_.close();
}

void Muxer::require(int status) const {
  files_.throw_if_failed();
  if (status >= 0) return;
  const std::string complaint = take_ffmpeg_complaint();
  throw Error(failure_ + ": " + (complaint.empty() ? error_text(status) : complaint));
}

}  // namespace vpipe::io
