#include "io/mux/sound_source.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"
#include "io/demux/source.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

void require_sound(const Samples& samples) {
  if (samples.channels < 1 || samples.channels > 8)
    throw UsageError("audio has 1 to 8 channels, not " + std::to_string(samples.channels));
  if (samples.rate < 1000 || samples.rate > 768'000)
    throw UsageError("audio's sample rate is from 1000 to 768000, not " + std::to_string(samples.rate));
  if (samples.values.empty()) throw UsageError("the audio has no samples");
  if (samples.values.size() % samples.channels != 0)
    throw UsageError("the audio's values are no whole number of samples for each channel");
}

/// The AAC encoder would fail on NaN.
void clamp_sound(std::vector<float>& values) {
  std::size_t clipped = 0;
  for (float& value : values) {
    clipped += std::abs(value) <= 1 ? 0 : 1;
    value = std::isnan(value) ? 0 : std::clamp(value, -1.0F, 1.0F);
  }
  if (static_cast<double>(clipped) >= kHeavyClipping * static_cast<double>(values.size()))
    note_loss("{}% of the audio is NaN or outside -1 to 1", 100 * clipped / values.size());
}

class SoundFile {
 public:
  SoundFile(const std::string& input, std::atomic<bool>& stopping)
      : source_({.input = input}, stopping), context_(source_.open()) {
    avformat_find_stream_info(context_.get(), nullptr);
    stream_ = best_audio(*context_, nullptr);
    if (stream_ == nullptr) throw Error(name() + " has no audio");
    std::vector<std::string> others;
    for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
      stream->discard = AVDISCARD_ALL;
      if (stream != stream_ && stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
        others.push_back(track_of(*stream).description);
    }
    if (!others.empty())
      note_change("{}: only one track is added, which leaves out {}", name(), joined(others));
    stream_->discard = AVDISCARD_DEFAULT;
    // The file's own start, so that sound which begins after that file's picture does so here too.
    if (context_->start_time != AV_NOPTS_VALUE) start_ = context_->start_time;
  }

  [[nodiscard]] const std::string& name() const { return source_.name(); }

  [[nodiscard]] Track track() const {
    const std::string codec = avcodec_get_name(stream_->codecpar->codec_id);
    return {stream_->index, copy_of(*stream_->codecpar), {}, 0, "the audio (" + codec + ")", {}};
  }

  bool read(AVPacket& packet) {
    do {
      av_packet_unref(&packet);
      const int status = av_read_frame(context_.get(), &packet);
      if (status == AVERROR_EOF) return false;
      if (status != AVERROR(EAGAIN)) check(status, "cannot read " + name());
    } while (packet.stream_index != stream_->index || packet.size == 0);
    const AVRational tick = stream_->time_base;
    packet.pts = packet.pts != AV_NOPTS_VALUE ? av_rescale_q(packet.pts, tick, kMicroseconds) - start_ : end_;
    packet.dts = packet.pts;
    packet.duration = av_rescale_q(packet.duration, tick, kMicroseconds);
    end_ = packet.pts + packet.duration;
    return true;
  }

 private:
  Source source_;
  Owned<AVFormatContext> context_;
  AVStream* stream_ = nullptr;
  std::int64_t start_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace

SoundSource sound_in_memory(Samples samples) {
  require_sound(samples);
  clamp_sound(samples.values);
  auto parameters = own(avcodec_parameters_alloc());
  parameters->codec_type = AVMEDIA_TYPE_AUDIO;
  parameters->codec_id = AV_NE(AV_CODEC_ID_PCM_F32BE, AV_CODEC_ID_PCM_F32LE);
  parameters->sample_rate = samples.rate;
  set_usual_layout(*parameters, samples.channels);
  auto read = [sound = std::move(samples), done = std::size_t{0}](AVPacket& packet) mutable {
    constexpr std::size_t kSamplesInPacket = 4096;
    const std::size_t count = std::min(sound.values.size() - done, kSamplesInPacket * sound.channels);
    if (count == 0) return false;
    if (av_new_packet(&packet, static_cast<int>(count * sizeof(float))) < 0) throw std::bad_alloc();
    std::memcpy(packet.data, &sound.values[done], packet.size);
    packet.pts = packet.dts = av_rescale(done / sound.channels, AV_TIME_BASE, sound.rate);
    done += count;
    return true;
  };
  return {"the samples", {0, std::move(parameters), {}, 0, "the audio", {}}, std::move(read)};
}

SoundSource sound_in_file(const std::string& input, std::atomic<bool>& stopping) {
  const auto file = std::make_shared<SoundFile>(input, stopping);
  return {file->name(), file->track(), [file](AVPacket& packet) { return file->read(packet); }};
}

}  // namespace vpipe::io
