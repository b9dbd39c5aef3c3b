#include "io/extras/extras.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"

namespace vpipe::io {
namespace {

/// Sound that stops for longer, in microseconds, has a break. A file may also store it this far from its
/// picture.
constexpr double kLongestBreak = 3e6;
/// An audio decoder has settled after this many microseconds.
constexpr double kLongestPreRoll = 200'000;

double tick_of(AVRational time_base) {
  return av_q2d(time_base) * AV_TIME_BASE;
}

std::optional<double> microseconds(std::int64_t timestamp, double tick) {
  return timestamp != AV_NOPTS_VALUE ? std::optional(static_cast<double>(timestamp) * tick) : std::nullopt;
}

Tags tags_of(const AVDictionary* dictionary) {
  Tags tags;
  for (const AVDictionaryEntry* tag = nullptr;
       (tag = av_dict_get(dictionary, "", tag, AV_DICT_IGNORE_SUFFIX));) {
    tags.emplace_back(tag->key, tag->value);
  }
  return tags;
}

std::vector<Chapter> chapters_of(const AVFormatContext& input) {
  std::vector<Chapter> chapters;
  for (const AVChapter* chapter : std::span(input.chapters, input.nb_chapters)) {
    const double tick = tick_of(chapter->time_base);
    const double start = microseconds(chapter->start, tick).value_or(0);
    chapters.push_back({start, microseconds(chapter->end, tick).value_or(start), tags_of(chapter->metadata)});
  }
  return chapters;
}

std::string describe(const AVStream& stream) {
  const AVCodecParameters& parameters = *stream.codecpar;
  if ((stream.disposition & AV_DISPOSITION_TIMED_THUMBNAILS) != 0) return "the chapters' pictures";
  const char* type = av_get_media_type_string(parameters.codec_type);
  std::string text =
      std::string(type != nullptr ? type : "unknown") + " track " + std::to_string(stream.index);
  if (parameters.codec_id == AV_CODEC_ID_NONE)
    return parameters.codec_type == AVMEDIA_TYPE_AUDIO ? text + " (in an unknown codec)" : text;
  return text + " (" + avcodec_get_name(parameters.codec_id) + ")";
}

/// Higher is better. A new iPhone's default track is in a codec that only Apple can decode.
std::tuple<bool, bool, bool> merit_of_audio(const AVCodecParameters& parameters, int disposition) {
  return {can_decode(parameters), !is_undescribed_audio(parameters),
          (disposition & AV_DISPOSITION_DEFAULT) != 0};
}

/// MP4 keeps its chapters and its time code as tracks, which a muxer makes anew.
bool is_implied(const AVStream& stream) {
  const AVCodecParameters& parameters = *stream.codecpar;
  return parameters.codec_type == AVMEDIA_TYPE_DATA && (parameters.codec_tag == MKTAG('t', 'e', 'x', 't') ||
                                                        parameters.codec_tag == MKTAG('t', 'm', 'c', 'd'));
}

std::optional<double> timestamp_of(const AVPacket& packet, double tick) {
  return microseconds(packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts, tick);
}

std::vector<Track> tracks_of(const Extras::Input& input) {
  std::vector<Track> tracks;
  for (const AVStream* stream : std::span(input.demuxer.streams, input.demuxer.nb_streams)) {
    if (stream == &input.video || stream == input.alpha || is_implied(*stream) || is_cover(*stream) ||
        !goes_with(*stream, input.video, input.demuxer))
      continue;
    tracks.push_back(track_of(*stream));
    Track& track = tracks.back();
    track.is_guessed = !input.is_stored && is_undescribed_audio(*track.parameters);
    if (track.is_guessed) guess_audio_format(*track.parameters);
  }
  return tracks;
}

/// A container may round an audio packet's duration; its samples do not.
double duration_of(const AVPacket& packet, AVCodecParameters& parameters, double tick) {
  const double stated = static_cast<double>(std::max<std::int64_t>(packet.duration, 0)) * tick;
  if (parameters.codec_type != AVMEDIA_TYPE_AUDIO || parameters.sample_rate <= 0) return stated;
  const double exact =
      1.0 * av_get_audio_frame_duration2(&parameters, packet.size) * AV_TIME_BASE / parameters.sample_rate;
  return stated == 0 || std::abs(exact - stated) < tick ? exact : stated;
}

TrackClock::Stamp stamp_of_next(PacketSpool& packets, AVCodecParameters& parameters, double tick) {
  constexpr int kLookAhead = 8;
  const auto& [packet, position] = *packets.peek(0);
  TrackClock::Stamp stamp{timestamp_of(*packet, tick), duration_of(*packet, parameters, tick), position};
  for (int i = 1;
       parameters.codec_type == AVMEDIA_TYPE_AUDIO && i <= kLookAhead && packets.peek(i) != nullptr; ++i) {
    const auto later = timestamp_of(*packets.peek(i)->packet, tick);
    if (later)
      stamp.by_later_ones = std::min(stamp.by_later_ones.value_or(INFINITY), *later - i * stamp.duration);
  }
  return stamp;
}

}  // namespace

Track track_of(const AVStream& stream) {
  return {stream.index,
          copy_of(*stream.codecpar),
          tags_of(stream.metadata),
          stream.disposition,
          describe(stream),
          microseconds(stream.start_time, tick_of(stream.time_base))};
}

bool goes_with(const AVStream& stream, const AVStream& video, AVFormatContext& input) {
  const AVProgram* program = av_find_program_from_stream(&input, nullptr, video.index);
  return program == nullptr ||
         std::ranges::count(std::span(program->stream_index, program->nb_stream_indexes), stream.index) != 0;
}

bool is_undescribed_audio(const AVCodecParameters& parameters) {
  return parameters.codec_type == AVMEDIA_TYPE_AUDIO &&
         (parameters.sample_rate <= 0 || channel_count(parameters) <= 0);
}

void guess_audio_format(AVCodecParameters& parameters) {
  if (parameters.sample_rate <= 0) parameters.sample_rate = 48'000;
  if (channel_count(parameters) <= 0) set_usual_layout(parameters, 2);
}

bool can_decode(const AVCodecParameters& parameters) {
  return avcodec_find_decoder(parameters.codec_id) != nullptr;
}

const Track* main_audio(const Extras& extras) {
  const auto merit = [](const Track& track) { return merit_of_audio(*track.parameters, track.disposition); };
  const Track* best = nullptr;
  for (const Track& track : extras.tracks) {
    if (track.parameters->codec_type != AVMEDIA_TYPE_AUDIO) continue;
    if (best == nullptr || merit(track) > merit(*best)) best = &track;
  }
  return best;
}

AVStream* best_audio(AVFormatContext& input, const AVStream* video) {
  const auto merit = [](const AVStream* stream) {
    return merit_of_audio(*stream->codecpar, stream->disposition);
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(input.streams, input.nb_streams)) {
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO) continue;
    if (video != nullptr && !goes_with(*stream, *video, input)) continue;
    if (best == nullptr || merit(stream) > merit(best)) best = stream;
  }
  return best;
}

void log_left_out(const std::string& input, const std::string& output,
                  const std::vector<std::string>& things) {
  if (!things.empty()) note_change("{}: left out of the {} output: {}", input, output, joined(things));
}

Extras::Extras(const Input& input, bool keep_packets, std::shared_ptr<Extras> next)
    : name(input.name),
      tags(tags_of(input.demuxer.metadata)),
      video_tags(tags_of(input.video.metadata)),
      video_time_base(input.video.time_base),
      chapters(chapters_of(input.demuxer)),
      tracks(tracks_of(input)),
      header(header_extras_of(input.demuxer, input.video)),
      next_writer(std::move(next)),
      // Transport streams are spliced from pieces. Elsewhere a gap is a screen that did not change.
      longest_gap_((input.demuxer.iformat->flags & AVFMT_TS_DISCONT) != 0 ? 10e6 : 3600e6) {
  const std::span streams(input.demuxer.streams, input.demuxer.nb_streams);
  for (const Track& track : tracks) {
    const AVMediaType type = track.parameters->codec_type;
    if (!keep_packets || (type != AVMEDIA_TYPE_AUDIO && type != AVMEDIA_TYPE_SUBTITLE)) continue;
    const double tick = tick_of(streams[track.index]->time_base);
    if (type == AVMEDIA_TYPE_AUDIO && !heard_track_) heard_track_ = {track.index, tick};
    queues_.emplace(track.index, Queue{tick, TrackClock({type == AVMEDIA_TYPE_AUDIO, tick, longest_gap_})});
  }
  for (AVStream* stream : streams) {
    if (stream != &input.video && stream != input.alpha && !queues_.contains(stream->index))
      stream->discard = AVDISCARD_ALL;
  }
}

// NOLINTBEGIN(misc-no-recursion): as deep as there are writers.
bool Extras::keeps_packets() const {
  const std::lock_guard lock(mutex_);
  return !queues_.empty() || (next_writer && next_writer->keeps_packets());
}

bool Extras::has_loss() const {
  return has_loss_ || (next_writer && next_writer->has_loss());
}

void Extras::add_late_stream(const AVStream& stream) {
  if (next_writer) next_writer->add_late_stream(stream);
  const std::lock_guard lock(mutex_);
  late_streams_.push_back(track_of(stream));
}

void Extras::push(const AVPacket& packet, std::int64_t position) {
  if (next_writer) next_writer->push(packet, position);
  const std::lock_guard lock(mutex_);
  if (heard_track_ && packet.stream_index == heard_track_->first && packet.pts != AV_NOPTS_VALUE) {
    listen(static_cast<double>(packet.pts) * heard_track_->second);
  }
  const auto queue = queues_.find(packet.stream_index);
  if (queue != queues_.end() && packet.size > 0)
    queue->second.packets.push({own(av_packet_clone(&packet)), position});
}

void Extras::listen(double timestamp) {
  constexpr std::size_t kMostStretches = 64;
  if (heard_.empty() || std::abs(timestamp - heard_.back().end) > kLongestBreak)
    heard_.push_back({timestamp, timestamp});
  heard_.back().end = timestamp;
  if (heard_.size() > kMostStretches) heard_.pop_front();
}

bool Extras::sound_goes_on(double from, double to) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(heard_, [&](const Stretch& sound) {
    return sound.start < from + kLongestBreak && sound.end > to - kLongestBreak;
  });
}

void Extras::follow(const VideoProgress& video) {
  if (next_writer) next_writer->follow(video);
  const std::lock_guard lock(mutex_);
  if (whole_) return;
  if (video.offset != video_.offset) {
    for (auto& [index, queue] : queues_) queue.clock.follow_jump(video);
  }
  if (!first_offset_) first_offset_ = video.offset;
  video_ = video;
}

void Extras::forget_packets() {
  if (next_writer) next_writer->forget_packets();
  const std::lock_guard lock(mutex_);
  for (auto& [index, queue] : queues_) queue.packets = PacketSpool();
}

void Extras::cut(std::optional<std::int64_t> start, std::int64_t duration) {
  if (next_writer) next_writer->cut(start, duration);
  const std::lock_guard lock(mutex_);
  start_ = start;
  duration_ = duration;
}

bool Extras::finish(bool whole) {
  if (next_writer) next_writer->finish(whole);
  const std::lock_guard lock(mutex_);
  video_.position = std::numeric_limits<std::int64_t>::max();
  if (!whole_) whole_ = whole;
  return *whole_;
}
// NOLINTEND(misc-no-recursion)

void Extras::report_loss(const std::string& what) {
  mark_loss();
  note_loss("{} is incomplete: {}", name, what);
}

void Extras::report_late_streams(bool wants_audio) {
  const std::lock_guard lock(mutex_);
  for (const Track& track : std::exchange(late_streams_, {})) {
    const AVMediaType type = track.parameters->codec_type;
    if (type == AVMEDIA_TYPE_AUDIO && !wants_audio) continue;
    // No output would have held the other kinds.
    const bool is_loss =
        type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_SUBTITLE;
    if (is_loss) mark_loss();
    note(is_loss ? spdlog::level::warn : spdlog::level::info,
         name + ": " + track.description + " appears too late to be added, and is left out");
  }
}

std::optional<double> Extras::first_offset() const {
  const std::lock_guard lock(mutex_);
  return first_offset_ ? std::optional(*first_offset_ - static_cast<double>(start_.value_or(0)))
                       : std::nullopt;
}

bool Extras::starts_late() const {
  const std::lock_guard lock(mutex_);
  return start_.has_value();
}

bool Extras::has_packets_of(const Track& track) const {
  const std::lock_guard lock(mutex_);
  return queues_.contains(track.index);
}

void Extras::ignore(const Track& track) {
  const std::lock_guard lock(mutex_);
  queues_.erase(track.index);
}

Owned<AVPacket> Extras::take(const Track& track, double until, bool hurries) {
  const std::lock_guard lock(mutex_);
  auto& [tick, clock, packets, said_overlap] = queues_.at(track.index);
  const auto start = static_cast<double>(start_.value_or(0));
  const bool is_audio = track.parameters->codec_type == AVMEDIA_TYPE_AUDIO;
  while (packets.peek(0) != nullptr) {
    const TrackClock::Stamp stamp = stamp_of_next(packets, *track.parameters, tick);
    double time = 0;
    const auto verdict = clock.place(stamp, video_, until + start, hurries, time);
    if (verdict == TrackClock::Verdict::wait) break;
    Owned<AVPacket> packet = packets.pop().packet;
    if (start_ && is_audio && time + stamp.duration < start - kLongestPreRoll) continue;
    if (verdict == TrackClock::Verdict::drop) {
      if (std::exchange(said_overlap, true)) continue;
      note_change("{}: {} overlaps itself, first at {}; the overlap is cut", name, track.description,
                  seconds_text(std::llround(time)));
      continue;
    }
    packet->pts = packet->dts = std::llround(time - start);
    packet->duration = std::llround(stamp.duration);
    if (!is_audio && packet->pts >= duration_) continue;
    if (!is_audio && packet->pts + packet->duration > duration_) packet->duration = duration_ - packet->pts;
    return packet;
  }
  return nullptr;
}

}  // namespace vpipe::io
