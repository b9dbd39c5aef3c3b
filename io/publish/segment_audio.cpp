#include "io/publish/segment_audio.hpp"

#include <utility>

#include "io/live/packet_queue.hpp"
#include "io/mux/aac_track.hpp"
#include "io/mux/sound_source.hpp"

namespace vpipe::io {
namespace {

/// After a longer hole, the source has simply had no audio.
constexpr std::int64_t kLongestFilledHole = 2 * kSecond;

Owned<AVPacket> silent_frame(const AVCodecParameters& sound) {
  constexpr std::size_t kSamples = 8192;  // Enough to get past the encoder's first frames, which are special.
  const int channels = channel_count(sound);
  const SoundSource zeros =
      sound_in_memory({std::vector<float>(kSamples * channels), channels, sound.sample_rate});
  const auto encoder = open_aac_track(zeros.track, zeros.name);
  Owned<AVPacket> frame;
  for (const auto packet = own(av_packet_alloc()); encoder && zeros.read(*packet);
       av_packet_unref(packet.get()))
    encoder->write(*packet, [&](AVPacket& coded) { frame = own(av_packet_clone(&coded)); });
  return frame;
}

}  // namespace

SegmentAudio::SegmentAudio(const AVCodecParameters* sound, std::function<void(const AVPacket&)> write)
    : write_(std::move(write)), silence_(sound != nullptr ? silent_frame(*sound) : nullptr) {}

void SegmentAudio::write_until(std::int64_t until) {
  for (; !held_.empty() && held_.front()->dts < until; held_.pop_front()) {
    AVPacket& packet = *held_.front();
    if (packet.dts < end_ - kMillisecond) continue;
    // The encoder's last frame states only the samples that it was given, but a player plays all of it.
    if (silence_) packet.duration = silence_->duration;
    fill_until(packet.dts);
    write_(packet);
    end_ = packet.dts + packet.duration;
  }
}

void SegmentAudio::end_at(std::int64_t end) {
  write_until(end);
  fill_until(end);
}

void SegmentAudio::fill_until(std::int64_t until) {
  if (!silence_ || until - end_ > kLongestFilledHole) return;
  silence_->stream_index = kAudio;
  for (; silence_->duration > 0 && end_ + silence_->duration <= until; end_ += silence_->duration) {
    silence_->pts = silence_->dts = end_;
    write_(*silence_);
  }
}

}  // namespace vpipe::io
