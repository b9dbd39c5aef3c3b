#include "io/publish/fan_out.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "io/mux/header_writer.hpp"
#include "io/mux/video_track.hpp"

namespace vpipe::io {

FanOut::FanOut(const std::vector<std::string>& outputs, const PublishOptions& options, LiveAudio& sound)
    : codec_(options.codec), sound_(sound) {
  for (const std::string& output : outputs) outputs_.emplace_back(Address(output, options));
  if (options.segment_s && !starts_segment(0, kForever))
    spdlog::warn("`segment_s` has no effect, since no output is a recording or HLS");
}

bool FanOut::has_url() const {
  return std::ranges::any_of(
      outputs_, [](const LiveOutput& output) { return output.address.kind == Address::Kind::url; });
}

bool FanOut::starts_segment(std::int64_t last_pts, std::int64_t pts) const {
  return std::ranges::any_of(outputs_, [&](const LiveOutput& output) {
    const auto length = output.address.segment_length();
    return length && segment_of(pts, *length) != segment_of(last_pts, *length);
  });
}

void FanOut::start(const std::string& input, const VideoFormat& format, const HeaderExtras& header,
                   LiveOutput::Policy policy) {
  input_ = input;
  format_ = format;
  began_ = wall_time_of(now_us());
  is_paced_ = !policy.loses_nothing;
  policy.is_alone = outputs_.size() == 1;
  for (LiveOutput& output : outputs_) {
    const Address& address = output.address;
    // Only what we write ourselves can be given a cover, and a receiver has no use for one.
    HeaderExtras offered = header;
    std::vector<std::string> left_out;
    if (address.kind == Address::Kind::url && !std::exchange(offered.covers, {}).empty())
      left_out.emplace_back("the cover picture");
    headers_.push_back(fit_header_extras(offered, input, address.container, Metadata::safe, left_out));
    log_left_out(input, address.container.name, left_out);
    output.start(policy);
  }
}

void FanOut::announce(const Packet& key) {
  const AVCodecParameters* sound = sound_.parameters();
  announced_sound_ = sound;
  const auto sets = parameter_sets(key.data, codec_);
  for (auto header = headers_.begin(); LiveOutput & output : outputs_) {
    if (sound != nullptr && is_raw_stream(output.address.container))
      log_left_out(input_, output.address.container.name, {"the audio"});
    output.set_streams(std::make_shared<StreamSet>(
        StreamSet{format_, {sets.begin(), sets.end()}, sound, is_paced_, *header++}));
  }
}

void FanOut::write(const Packet& packet, std::int64_t origin) {
  // A source may come back with audio that it did not have.
  if (packet.keyframe && announced_sound_ != sound_.parameters()) announce(packet);
  origin_ = origin;
  end_ = std::max(end_, packet.pts + packet.duration);
  push_sound(packet.dts);
  const auto video = own(av_packet_alloc());
  set_bytes(*video, packet.data);
  video->stream_index = kVideo;
  video->pts = packet.pts;
  video->dts = packet.dts;
  video->duration = packet.duration;
  video->flags = packet.keyframe ? AV_PKT_FLAG_KEY : 0;
  const auto capture = packet.stats.capture_us;
  video->pos = capture ? wall_time_of(*capture) : began_ + packet.pts;
  push(*video);
  push_sound(packet.dts + packet.duration);
}

void FanOut::finish() {
  if (announced_sound_) push_sound(end_);
}

void FanOut::push_sound(std::int64_t until) {
  while (const auto audio = sound_.take(until + origin_)) {
    audio->pts = audio->dts -= origin_;
    push(*audio);
  }
}

void FanOut::push(const AVPacket& packet) {
  for (LiveOutput& output : outputs_) output.push(packet);
}

void FanOut::close(std::int64_t grace) {
  for (LiveOutput& output : outputs_) output.close(grace);
}

bool FanOut::wait_until(std::int64_t deadline) const {
  return std::ranges::all_of(outputs_, [&](const LiveOutput& output) { return output.wait_until(deadline); });
}

std::vector<OutputStatus> FanOut::status() const {
  std::vector<OutputStatus> all;
  for (const LiveOutput& output : outputs_) all.push_back(output.status());
  return all;
}

std::int64_t FanOut::bytes() const {
  std::int64_t most = 0;
  for (const LiveOutput& output : outputs_) most = std::max(most, output.bytes());
  return most;
}

bool FanOut::all_failed() const {
  return !outputs_.empty() && std::ranges::none_of(outputs_, &LiveOutput::was_ever_up);
}

}  // namespace vpipe::io
