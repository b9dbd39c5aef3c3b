#include "vpipe/io/writer.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>
#include <sstream>

#include "io/base/ffmpeg.hpp"
#include "io/base/notes.hpp"
#include "io/files/links.hpp"
#include "io/mux/header_writer.hpp"
#include "io/write/cutter.hpp"
#include "io/write/muxer.hpp"
#include "io/write/segments.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

/// Brings packets' times to microseconds.
class Times {
 public:
  explicit Times(Rational unit) : unit_{unit.num, unit.den} {
    if (unit.num < 1 || unit.den < 1) throw UsageError("a writer's time base must be positive");
  }

  Packet of(Packet packet) {
    for (std::int64_t* time : {&packet.pts, &packet.dts, &packet.duration})
      *time = av_rescale_q(*time, unit_, {1, kPtsPerSecond});
    earliest_ = std::min(earliest_, packet.pts);
    latest_ = std::max(latest_, packet.pts);
    ++frames_;
    return packet;
  }

  [[nodiscard]] std::int64_t frames() const { return frames_; }
  [[nodiscard]] std::int64_t latest() const { return std::max<std::int64_t>(latest_, 0); }

  /// The usual mistakes are frame numbers and 90 kHz, taken for microseconds.
  void warn_if_crowded(const VideoFormat& format) const {
    const bool are_stated = av_cmp_q(unit_, {format.time_base.num, format.time_base.den}) == 0;
    const double expected =
        1.0 * kPtsPerSecond * (frames_ - 1) * format.frame_rate.den / format.frame_rate.num;
    if (are_stated || frames_ < 2 || 8 * (1.0 * latest_ - earliest_) >= expected) return;
    note_loss(
        "the packets' times are far closer than the frame rate says, so the video is too short: give their "
        "unit as WriterOptions::time_base");
  }

 private:
  AVRational unit_;
  std::int64_t earliest_ = INT64_MAX;
  std::int64_t latest_ = INT64_MIN;
  std::int64_t frames_ = 0;
};

/// Annex B, which holds neither timestamps nor anything beside the video.
class RawStream {
 public:
  RawStream(VideoFiles& files, Standard codec) : container(raw_stream(codec)), files_(files) {}

  void begin(const VideoFormat& format, std::shared_ptr<Extras> extras, Audio audio) {
    period_ = static_cast<double>(format.frame_rate.den) / format.frame_rate.num;
    if (!extras) return;
    name_ = extras->name + ": ";
    std::vector<std::string> lost;
    for (const Track& track : extras->tracks) {
      extras->ignore(track);
      if (!is_unwanted(track, audio)) lost.push_back(track.description);
    }
    if (!extras->chapters.empty()) lost.emplace_back("the chapters");
    std::ignore = fit_header_extras(extras->header, extras->name, container, Metadata::none, lost);
    log_left_out(extras->name, container.name, lost);
    extras_ = std::move(extras);
    audio_ = audio;
  }

  void write(const Packet& packet, bool starts_file) {
    if (starts_file) files_.cut(packet);
    files_.file().write(packet.data);
  }

  std::int64_t close(const Times& times) {
    const std::int64_t bytes = files_.close(times.latest());
    if (extras_) extras_->report_late_streams(audio_ != Audio::none);
    const double before = static_cast<double>(times.latest()) / kPtsPerSecond + period_;
    const double after = static_cast<double>(times.frames()) * period_;
    if (std::abs(after - before) > std::max(0.02 * before, 2 * period_)) {
      std::ostringstream text;
      text << name_ << container.name << " has no timestamps: the input's " << std::fixed
           << std::setprecision(2) << before << " s will play in " << after << " s, at " << std::defaultfloat
           << std::setprecision(4) << 1 / period_ << " fps";
      note_loss("{}", text.str());
    }
    return bytes;
  }

  const Container container;

 private:
  VideoFiles& files_;
  std::shared_ptr<Extras> extras_;
  Audio audio_ = Audio::none;
  std::string name_;
  double period_ = 0;
};

bool is_segmented(const std::string& path, const std::optional<Container>& container,
                  const WriterOptions& options) {
  return options.segment_s && !is_written_in_place(path) &&
         !(container && container->kind == Container::Kind::hls);
}

void require_room_for_clips(const std::string& path, const std::optional<Container>& container,
                            const WriterOptions& options) {
  validate(options);
  if (!clips_of(path, options)) return;
  if (is_written_in_place(path) || (container && container->kind == Container::Kind::hls))
    throw UsageError(
        "`clips` are files of their own, so they cannot go to a playlist, a pipe or a device such as " +
        path);
  std::ignore = ClipName(path);
}

std::unique_ptr<VideoFiles> open_files(const std::string& path, const std::optional<Container>& container,
                                       const WriterOptions& options) {
  require_room_for_clips(path, container, options);
  if (const auto clips = clips_of(path, options))
    return clip_files(path,
                      clips->length_s ? std::optional(segment_length_of(*clips->length_s)) : std::nullopt);
  if (container && container->kind == Container::Kind::hls) return hls_files(path, *container, options);
  return is_segmented(path, container, options) ? segment_files(path, options)
                                                : std::make_unique<VideoFiles>(path);
}

std::unique_ptr<VideoFiles> open_files(const Sink& sink, const std::optional<Container>& /*container*/,
                                       const WriterOptions& options) {
  if (options.clips) throw UsageError("`clips` are files of their own, so they cannot go to a sink");
  return std::make_unique<VideoFiles>(sink);
}

}  // namespace

struct Writer::State {
  /// `to` is a path or a sink.
  template <class Target>
  State(const Target& to, const std::string& name, const WriterOptions& options)
      : audio(options.audio), times(options.time_base) {
    const auto container = choose_container(to, options.format, options.codec);
    files = open_files(to, container, options);
    const auto clips = clips_of(name, options);
    if (container) {
      muxer.emplace(name, *files, *container, options);
    } else {
      raw.emplace(*files, options.codec);
    }
    if (clips || files->segment_length()) {
      cutter.emplace(options.codec, files->segment_length(), clips ? lengths_of(*clips) : ClipLengths(),
                     [this](const Packet& packet, bool starts_file) { write(packet, starts_file); });
    }
  }

  void write(const Packet& packet, bool starts_file) {
    raw ? raw->write(packet, starts_file) : muxer->write(packet, starts_file);
    files->count(packet);
  }

  template <class Sound>
  void add_sound(Sound sound) {
    if (has_begun) throw UsageError("add_audio() belongs before begin()");
    if (raw)
      throw UsageError(raw->container.name + " has no place for audio; write a container, such as MP4");
    if (audio != Audio::none) muxer->add_sound(std::move(sound));
  }

  Audio audio;
  Times times;
  VideoFormat format;
  std::unique_ptr<VideoFiles> files;
  std::optional<RawStream> raw;
  std::optional<Muxer> muxer;
  std::optional<Cutter> cutter;
  bool has_begun = false;
  std::optional<std::int64_t> size;  ///< It is set once the output is closed.
};

void require_container(const std::string& path, const WriterOptions& options) {
  require_room_for_clips(path, choose_container(path, options.format, options.codec), options);
}

std::optional<std::string> file_replaced_by(const std::string& path, const WriterOptions& options) {
  if (clips_of(path, options)) return earlier_clip(path);
  if (is_segmented(path, choose_container(path, options.format, options.codec), options))
    return earlier_segment(path, options);
  std::error_code ignored;
  return !is_written_in_place(path) && std::filesystem::is_regular_file(path, ignored) ? std::optional(path)
                                                                                       : std::nullopt;
}

Writer::Writer(const std::string& path, const WriterOptions& options)
    : state_(std::make_unique<State>(path, path == "-" ? "standard output" : path, options)) {}

Writer::Writer(const Sink& sink, const WriterOptions& options)
    : state_(std::make_unique<State>(sink, "to the sink", options)) {}

Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

bool Writer::takes_extras() const {
  return state_->muxer.has_value();
}

std::optional<std::int64_t> Writer::segment_length() const {
  return state_->files->segment_length();
}

void Writer::add_audio(Samples samples) {
  state_->add_sound(std::move(samples));
}

void Writer::add_audio(const std::string& input) {
  state_->add_sound(input);
}

void Writer::set_observer(std::function<void(const WrittenVideo&)> observer) {
  state_->files->observer = std::move(observer);
}

void Writer::begin(const VideoFormat& format, std::shared_ptr<Extras> extras) {
  if (std::exchange(state_->has_begun, true)) throw UsageError("begin() was called twice");
  validate(format);
  state_->format = format;
  state_->raw ? state_->raw->begin(format, std::move(extras), state_->audio)
              : state_->muxer->begin(format, std::move(extras));
}

void Writer::write(const Packet& packet) {
  if (!state_->has_begun || state_->size) throw UsageError("write() belongs between begin() and close()");
  const Packet timed = state_->times.of(packet);
  state_->cutter ? state_->cutter->write(timed) : state_->write(timed, false);
}

void Writer::release_descriptor() {
  state_->files->release_descriptor();
}

std::int64_t Writer::close() {
  if (state_->size) return *state_->size;
  if (state_->cutter) state_->cutter->finish();
  if (state_->muxer) state_->times.warn_if_crowded(state_->format);
  state_->size = state_->raw ? state_->raw->close(state_->times) : state_->muxer->close();
  return *state_->size;
}

void Writer::publish() {
  close();
  state_->files->publish(true);
}

void Writer::publish_part() {
  close();
  state_->files->publish(false);
}

void require_annex_b_output(const std::string& path, Standard codec) {
  require_no_terminal(path);
  if (extension_of(path) == ".bin" || codec_implied_by(path) == codec || is_written_in_place(path)) return;
  throw Error("cannot write " + path + ": the output is " + raw_stream(codec).name +
              ", so its name must end in " + raw_extensions(codec));
}

std::optional<Standard> codec_implied_by(const std::string& path, const std::string& format) {
  if (format.empty() && is_url(path)) return std::nullopt;
  return codec_of_extension(format.empty() ? extension_of(path) : "." + format);
}

}  // namespace vpipe::io
