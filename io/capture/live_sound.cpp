#include "io/capture/live_sound.hpp"

#include <utility>

#include "io/live/packet_queue.hpp"
#include "io/log.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

void LiveSound::begin(const Track& track) {
  const bool is_described = track.parameters->sample_rate > 0 && channel_count(*track.parameters) > 0;
  if (!writer_ && is_described)
    writer_ = open_aac_track(track, input_, [this](AVFrame& frame) { stretch(frame); });
  if (std::exchange(is_decodable_, writer_ && writer_->switch_to(track)) && !is_decodable_)
    log_warning(input_ + ": " + track.description + " cannot be decoded, so it is left out");
  if (!writer_ || parameters() != nullptr) return;
  auto description = own(avcodec_parameters_alloc());
  writer_->describe(*description);
  const std::lock_guard lock(mutex_);
  parameters_ = std::move(description);
}

bool LiveSound::write(AVPacket& packet, std::optional<AudioTiming> timing) {
  if (!writer_ || !is_decodable_) return false;
  // A packet that gave no frame has left its step to this one.
  if (timing && timing_) timing->follows_step |= timing_->follows_step;
  timing_ = timing;
  bool is_whole = false;
  try {
    is_whole = writer_->write(packet, [this](AVPacket& coded) { keep(coded); });
  } catch (const Error& error) {  // Damage can decode to a format or to values that nothing takes.
    log_detail(error.what());
  }
  if (!is_whole && !std::exchange(said_damage_, true))
    log_warning(input_ + ": the audio is damaged; carrying on with the rest of it");
  return is_whole;
}

void LiveSound::stretch(AVFrame& frame) {
  if (!timing_) return;
  stretcher_.stretch(frame, *timing_);
  timing_->follows_step = false;
}

void LiveSound::finish() {
  try {
    if (writer_ && is_decodable_) writer_->finish([this](AVPacket& coded) { keep(coded); });
  } catch (const Error& error) {
    log_warning(error.what());
  }
}

void LiveSound::keep(const AVPacket& packet) {
  constexpr std::size_t kMostWaiting = 1024;  // Some 20 s, for a video that stands still.
  auto copy = own(av_packet_clone(&packet));
  copy->stream_index = kAudio;
  const std::lock_guard lock(mutex_);
  if (packets_.size() == kMostWaiting) packets_.pop_front();
  packets_.push_back(std::move(copy));
}

const AVCodecParameters* LiveSound::parameters() const {
  const std::lock_guard lock(mutex_);
  return parameters_.get();
}

Owned<AVPacket> LiveSound::take(std::int64_t until) {
  const std::lock_guard lock(mutex_);
  if (packets_.empty() || packets_.front()->pts >= until) return nullptr;
  Owned<AVPacket> packet = std::move(packets_.front());
  packets_.pop_front();
  return packet;
}

}  // namespace vpipe::io
