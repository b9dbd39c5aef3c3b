#include "io/capture/live_audio.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "io/live/packet_queue.hpp"
#include "io/mux/aac_track.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

void LiveAudio::begin(const Track& track) {
  const bool is_described = track.parameters->sample_rate > 0 && channel_count(*track.parameters) > 0;
  if (!writer_ && is_described)
    writer_ = open_aac_track(track, input_, [this](AVFrame& frame) { stretch(frame); });
  if (std::exchange(is_decodable_, writer_ && writer_->switch_to(track)) && !is_decodable_)
    spdlog::warn("{}: {} cannot be decoded, so it is left out", input_, track.description);
  if (!writer_ || parameters() != nullptr) return;
  auto description = own(avcodec_parameters_alloc());
  writer_->describe(*description);
  const std::lock_guard lock(mutex_);
  parameters_ = std::move(description);
}

bool LiveAudio::write(AVPacket& packet, std::optional<AudioTiming> timing) {
  if (!writer_ || !is_decodable_) return false;
  // A packet that gave no frame has left its step to this one.
  if (timing && timing_) timing->follows_step |= timing_->follows_step;
  timing_ = timing;
  bool is_whole = false;
  try {
    is_whole = writer_->write(packet, [this](AVPacket& coded) { keep(coded); });
  } catch (const Error& error) {  // Damage can decode to a format or to values that nothing takes.
    spdlog::debug("{}", error.what());
  }
  if (!is_whole && !std::exchange(said_damage_, true))
    spdlog::warn("{}: the audio is damaged; carrying on with the rest of it", input_);
  return is_whole;
}

void LiveAudio::stretch(AVFrame& frame) {
  if (!timing_) return;
  stretcher_.stretch(frame, *timing_);
  timing_->follows_step = false;
}

void LiveAudio::finish() {
  try {
    if (writer_ && is_decodable_) writer_->finish([this](AVPacket& coded) { keep(coded); });
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
  }
}

void LiveAudio::keep(const AVPacket& packet) {
  auto copy = own(av_packet_clone(&packet));
  copy->stream_index = kAudio;
  auto queue = packets_.lock();
  if (queue.is_full()) queue.pop_front();
  queue.push_back(std::move(copy));
}

const AVCodecParameters* LiveAudio::parameters() const {
  const std::lock_guard lock(mutex_);
  return parameters_.get();
}

Owned<AVPacket> LiveAudio::take(std::int64_t until) {
  auto queue = packets_.lock();
  return !queue.is_empty() && queue.front()->pts < until ? queue.pop_front() : nullptr;
}

}  // namespace vpipe::io
