#include "io/capture/live_packets.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "io/live/packet_queue.hpp"

namespace vpipe::io {
namespace {

/// Returns words such as "4% slow" or "10 times too fast".
std::string speed_text(double speed) {
  std::ostringstream text;
  text.precision(2);
  const char* way = speed > 1 ? "fast" : "slow";
  if (const double times = std::max(speed, 1 / speed); times >= 1.5) {
    text << (times < 100 ? "" : "over ") << std::min(times, 99.0) << " times too " << way;
  } else {
    text << 100 * std::abs(speed - 1) << "% " << way;
  }
  return text.str();
}

}  // namespace

LivePackets::LivePackets(Connection& connection, Connector& connector, LiveAudio* sound, History& history)
    : connection_(connection),
      connector_(connector),
      sound_(sound),
      history_(history),
      frame_rate_(connection.frame_rate()),
      comes_in_lumps_(connection.comes_in_lumps()) {
  if (const auto audio = connection.audio()) begin_sound(*audio);
  const bool as_taken = connection.has_own_clock() && !comes_in_lumps_;
  SpeedProbe::Result found;
  // Raw pictures are too large to hold back.
  if (as_taken && !history.keeps_time && connection.video().parameters->codec_id != AV_CODEC_ID_RAWVIDEO) {
    const auto probed = connection_.probe();
    found = probed.value_or(found);
    history.keeps_time = probed && found.scales == ClockScales{1, 1};
  }
  audio_stamp_speed_ = found.audio_stamp_speed;
  if (found.frame_rate) frame_rate_ = av_d2q(*found.frame_rate, 1001);
  history.clock.restart(av_rescale(kSecond, frame_rate_.den, frame_rate_.num), found.scales, as_taken);
}

LivePackets::Next LivePackets::read() {
  Connection::Arrival arrival = connection_.read();
  say_left_out(arrival.unused);
  if (!arrival.packet) return {nullptr, arrival.damage};
  AVPacket& packet = *arrival.packet;
  const LiveClock::Place place = history_.clock.place(times_of(arrival));
  packet.pts = place.time + std::llround(static_cast<double>(packet.pts - packet.dts) * place.scale);
  packet.dts = place.time;
  if (packet.stream_index == kVideo || sound_ != nullptr) say_wrong_speed(packet.stream_index);
  if (arrival.audio && !has_sound_begun_) begin_sound(*arrival.audio);
  if (packet.stream_index == kAudio)
    write_audio(packet, {place.scale * audio_stamp_speed_, arrival.moment, place.follows_step});
  if (packet.stream_index == kVideo && comes_in_lumps_) pace(packet);
  return {std::move(arrival.packet), arrival.damage};
}

void LivePackets::begin_sound(const Track& track) {
  has_sound_begun_ = true;
  if (sound_ != nullptr) sound_->begin(track);
}

void LivePackets::write_audio(AVPacket& packet, const AudioTiming& timing) {
  if (sound_ == nullptr) return;
  if (sound_->write(packet, timing)) last_whole_sound_ = now_us();
  // As with video, only a new connection finds another codec under the same number.
  const bool has_changed = last_whole_sound_ && now_us() - *last_whole_sound_ > kSecond;
  if (has_changed && connector_.can_reconnect()) throw Error(connector_.name + " has changed its audio");
}

void LivePackets::pace(const AVPacket& frame) {
  start_ = std::max(start_.value_or(-kForever), now_us() - frame.dts);
  connector_.watchdog.sleep_until(*start_ + frame.dts);
}

void LivePackets::say_left_out(const std::vector<Track>& tracks) {
  std::vector<std::string> news;
  for (const Track& track : tracks) {
    const bool is_wanted = sound_ != nullptr || track.parameters->codec_type != AVMEDIA_TYPE_AUDIO;
    if (is_wanted && history_.said_left_out.insert(track.description).second)
      news.push_back(track.description);
  }
  log_left_out(connector_.name, "live", news);
}

void LivePackets::say_wrong_speed(int track) {
  const auto speed = history_.clock.wrong_speed(track);
  if (!speed || std::exchange(history_.said_wrong_speed.at(track), true)) return;
  spdlog::info("{}: its {} clock runs {}{}", connector_.name, track == kVideo ? "video" : "audio",
               speed_text(*speed),
               track == kVideo ? ", so its frames are timed by ours"
                               : " against the picture, so its sound is fitted to that");
}

}  // namespace vpipe::io
