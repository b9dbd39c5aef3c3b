// Cameras whose clocks are wrong, and networks that only make them look so, simulated for up to hours.

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <ostream>

#include "io/live/packet_queue.hpp"
#include "io/sync/audio_pace.hpp"
#include "io/sync/live_clock.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"

namespace vpipe::io {
namespace {

constexpr double kMs = 1e3;
constexpr double kS = 1e6;
constexpr double kHour = 3600 * kS;

/// A camera and the way from it. Times are true microseconds since its first packet was taken.
struct Scene {
  double length = 120 * kS;
  double frame = 100 * kMs;
  double audio_packet = 64 * kMs;  ///< By its samples; 0 if there is no audio.
  double video_speed = 1;
  double sample_speed = 1;
  double audio_stamp_speed = 1;  ///< Against its samples.
  double reports = 0;            ///< How often sender reports set the timestamps right; 0 is never.
  double jitter = 20 * kMs;
  double cached = 0;  ///< What was taken before this comes at once.
  int stalls_an_hour = 60;
  int lost_in_1000 = 0;  ///< Of the audio's packets.
  std::function<double(int track, double taken)> extra_delay = [](int, double) { return 0.0; };
  std::function<double(double taken)> extra_video_time = [](double) { return 0.0; };
  double settles = 20 * kS;  ///< `Outcome` judges what comes after this.
};

struct Outcome {
  double worst_sync = 0;    ///< Between a sound and the picture that was taken with it.
  double worst_length = 0;  ///< Between the timeline and the true time.
  double worst_pitch = 0;   ///< As a fraction.
  int leaps = 0;            ///< Of the audio, other than over lost packets.
  int uneven_steps = 0;     ///< From the start, of frames that do not follow by their timestamps' step.
  double last_uneven_step = 0;
  bool rises = true;
  std::optional<double> frame_rate;
};

std::ostream& operator<<(std::ostream& text, const Outcome& outcome) {
  return text << "sync " << outcome.worst_sync << ", length " << outcome.worst_length << ", pitch "
              << outcome.worst_pitch << ", " << outcome.leaps << " leaps, " << outcome.uneven_steps
              << " uneven steps";
}

struct Sent {
  PacketTimes times;
  double taken;
  bool follows_loss;
};

class Camera {
 public:
  Camera(const Scene& scene, int seed) : scene_(scene), random_(seed) {}

  Sent next() {
    const double video_at = frames_ * scene_.frame;
    bool follows_loss = false;
    for (;; follows_loss = true) {
      const double audio_at = sounds_ * scene_.audio_packet / scene_.sample_speed;
      if (scene_.audio_packet == 0 || video_at <= audio_at) break;
      ++sounds_;
      is_after_loss_ |= follows_loss;
      if (random_.between(0, 999) < scene_.lost_in_1000) continue;
      const double stamp = stamp_of(audio_at, scene_.sample_speed * scene_.audio_stamp_speed);
      return {{kAudio, std::llround(stamp), arrival_of(kAudio, audio_at), std::llround(scene_.audio_packet)},
              audio_at,
              std::exchange(is_after_loss_, false)};
    }
    is_after_loss_ |= follows_loss;
    ++frames_;
    if (random_.between(1, static_cast<int>(kHour / scene_.frame)) <= scene_.stalls_an_hour &&
        video_at > 5 * kS)
      stalled_until_ = std::max(stalled_until_, video_at + random_.between(200, 3000) * kMs);
    const double stamp = stamp_of(video_at, scene_.video_speed) + scene_.extra_video_time(video_at);
    return {{kVideo, std::llround(stamp), arrival_of(kVideo, video_at)}, video_at, false};
  }

 private:
  [[nodiscard]] double stamp_of(double taken, double speed) const {
    const double reported = scene_.reports > 0 ? std::floor(taken / scene_.reports) * scene_.reports : 0;
    return reported + (taken - reported) * speed;
  }

  /// No packet overtakes another of its track.
  std::int64_t arrival_of(int track, double taken) {
    const double delay = scene_.jitter * random_.between(0, 1000) / 1000 + scene_.extra_delay(track, taken);
    double& free_at = free_at_.at(track);
    free_at = std::max({free_at, taken + delay, scene_.cached, stalled_until_}) + 20;
    return std::llround(5000 * kS + free_at);
  }

  const Scene& scene_;
  test::Random random_;
  int frames_ = 0;
  int sounds_ = 0;
  bool is_after_loss_ = false;
  double stalled_until_ = 0;
  std::array<double, 2> free_at_{};
};

/// Gives the camera's packets in the order of their arrivals, after a probe as `ProbedConnection` makes it.
class Link {
 public:
  Link(const Scene& scene, int seed) : camera_(scene, seed) {
    SpeedProbe probe;
    std::size_t count = 0;
    for (bool wants_more = true; wants_more; wants_more = probe.add(coming_[count++].times)) fill(count);
    found = probe.result();
    if (found.scales == ClockScales{1, 1}) return;
    for (auto sent = coming_.begin(); const std::int64_t arrival : probe.prompt_arrivals(found.scales))
      sent++->times.arrival = arrival;
  }

  Sent next() {
    fill(0);
    const Sent sent = coming_.front();
    coming_.pop_front();
    return sent;
  }

  SpeedProbe::Result found;

 private:
  void fill(std::size_t first) {
    while (coming_.size() < first + 100) {
      const Sent sent = camera_.next();
      auto place = coming_.end();
      while (place != coming_.begin() && (place - 1)->times.arrival > sent.times.arrival) --place;
      coming_.insert(place, sent);
    }
  }

  Camera camera_;
  std::deque<Sent> coming_;
};

Outcome record(const Scene& scene, int seed) {
  Link link(scene, seed);
  Outcome outcome{.frame_rate = link.found.frame_rate};
  LiveClock clock;
  clock.restart(std::llround(scene.frame), link.found.scales);
  AudioPace pace;
  double position = 0;
  std::optional<Sent> frame;
  std::int64_t frame_time = 0;
  const auto raise = [](double& worst, double error) { worst = std::max(worst, std::abs(error)); };
  for (Sent sent = link.next(); sent.taken < scene.length; sent = link.next()) {
    const auto [time, scale, follows_step] = clock.place(sent.times);
    const bool counts = sent.taken > scene.settles;
    if (sent.times.track == kVideo) {
      if (counts) raise(outcome.worst_length, static_cast<double>(time) - sent.taken);
      outcome.rises &= !frame || time > frame_time;
      if (frame && time - frame_time != sent.times.timestamp - frame->times.timestamp) {
        ++outcome.uneven_steps;
        outcome.last_uneven_step = sent.taken;
      }
      frame = sent;
      frame_time = time;
      continue;
    }
    const auto plan = pace.plan(
        {time, scene.audio_packet, {scale * link.found.audio_stamp_speed, sent.times.arrival, follows_step}},
        position);
    position = plan.leap_to.value_or(position);
    if (counts) {
      raise(outcome.worst_sync, position - static_cast<double>(frame_time) - (sent.taken - frame->taken));
      raise(outcome.worst_pitch, plan.stretch * scene.sample_speed - 1);
      outcome.leaps += plan.leap_to && !sent.follows_loss ? 1 : 0;
    }
    position += scene.audio_packet * plan.stretch;
  }
  return outcome;
}

TEST_CASE("sound stays with its picture for hours, with no gap, at any drift") {
  const auto [video, samples] = GENERATE(std::pair{1.0, 1 + 30e-6}, std::pair{1 + 80e-6, 1 - 200e-6},
                                         std::pair{1.001, 1.0}, std::pair{0.97, 1.05});
  CAPTURE(video, samples);
  const Outcome outcome =
      record({.length = 3 * kHour, .video_speed = video, .sample_speed = samples, .settles = 40 * kS}, 1);
  INFO(outcome);
  CHECK(outcome.worst_sync < 80 * kMs);
  CHECK(outcome.leaps == 0);
  CHECK(outcome.worst_pitch < 0.02);
  if (std::abs(video - 1) < 200e-6) {
    CHECK(outcome.uneven_steps == 0);
  } else {
    CHECK(outcome.worst_length < 400 * kMs);
  }
}

TEST_CASE("a drift of several percent is caught within seconds") {
  const int seed = GENERATE(range(0, 24));
  test::Random random(seed);
  const Scene scene{.frame = kS / random.between(10, 30),
                    .audio_packet = seed % 2 == 0 ? 20 * kMs : 64 * kMs,
                    .sample_speed = 1 + random.between(-500, 500) / 1e4,
                    .reports = seed % 3 == 0 ? random.between(1, 5) * kS : 0,
                    .cached = random.between(0, 1) * kS};
  CAPTURE(seed, scene.sample_speed, scene.reports);
  const Outcome outcome = record(scene, seed);
  INFO(outcome);
  CHECK(outcome.worst_sync < 80 * kMs);
  CHECK(outcome.leaps == 0);
  CHECK(outcome.worst_pitch < 0.03);
  CHECK(outcome.uneven_steps == 0);
}

TEST_CASE("timestamps in the wrong unit are right from the first frame") {
  const double wrong = GENERATE(10.0, 0.1, 1e6 / 90e3, 1e3 / 90e3, 2.0, 0.5);
  const int fault = GENERATE(range(0, 6));
  Scene scene{.length = 60 * kS, .frame = 40 * kMs, .audio_packet = 20 * kMs, .settles = 0};
  if (fault <= 3) scene.video_speed = wrong;
  if (fault == 1) scene.audio_packet = 0;
  if (fault == 2) scene.reports = kS;
  if (fault == 3 || fault == 4) scene.audio_stamp_speed = wrong;
  if (fault == 5) scene.sample_speed = std::max(wrong, 0.1);
  CAPTURE(wrong, fault);
  const Outcome outcome = record(scene, fault);
  INFO(outcome);
  CHECK(outcome.rises);
  CHECK(outcome.worst_length < 100 * kMs);
  CHECK(outcome.worst_sync < 50 * kMs);
  CHECK(outcome.leaps <= 1);  // To its start.
  if (fault <= 3) CHECK(outcome.frame_rate == 25);
}

TEST_CASE("a drift is found beside a wrong unit") {
  const double samples = GENERATE(0.96, 1.04);
  const Outcome outcome = record({.video_speed = 10, .sample_speed = samples}, 1);
  INFO(outcome);
  CHECK(outcome.worst_sync < 40 * kMs);
  CHECK(outcome.leaps == 0);
}

TEST_CASE("a camera that slows down at night still records the whole night") {
  const auto night = [](double taken) { return -0.5 * std::clamp(taken - 100 * kS, 0.0, 200 * kS); };
  const double audio_packet = GENERATE(0.0, 64 * kMs);
  for (const auto& [from, to] : {std::pair{150, 300}, {450, 600}}) {
    CAPTURE(audio_packet, from);
    const Outcome outcome = record(
        {.length = to * kS, .audio_packet = audio_packet, .extra_video_time = night, .settles = from * kS},
        1);
    INFO(outcome);
    CHECK(outcome.rises);
    CHECK(outcome.worst_length < 300 * kMs);
    CHECK(outcome.worst_sync < 100 * kMs);
  }
}

TEST_CASE("no network makes a good camera's steps uneven, or moves its sound") {
  const int seed = GENERATE(range(0, 30));
  test::Random random(seed);
  Scene scene{.length = 300 * kS,
              .frame = kS / random.between(5, 30),
              .jitter = random.between(0, 300) * kMs,
              .cached = random.between(0, 8) * kS,
              .stalls_an_hour = 200,
              .settles = 0};
  const double from = random.between(30, 100) * kS;
  const double amount = random.between(100, 900) * kMs;
  const std::function<double(int, double)> troubles[] = {
      // A longer route, from then on.
      [=](int, double taken) { return taken > from ? 3 * amount : 0; },
      // A link that is too slow for half a minute, and then clears its backlog.
      [=](int, double taken) {
        return std::max(0.0, 30 * kS - std::abs(taken - from - 30 * kS)) * amount / 3 / kS;
      },
      // A server's cache, which comes at twice its own pace.
      [=](int, double taken) { return std::max(0.0, 8 * amount - taken) / 2; },
      // A multiplexer that sends video early, by as much as its buffer has room.
      [=](int track, double taken) {
        return track == kVideo ? amount / 2 * (1 - std::cos(std::max(taken - from, 0.0) / (4 * kS))) : 0;
      },
      [](int, double) { return 0.0; }};
  scene.extra_delay = troubles[seed % std::size(troubles)];
  if (seed % std::size(troubles) >= 2) scene.cached = 0;
  CAPTURE(seed, scene.frame, scene.jitter, scene.cached, from, amount);
  const Outcome outcome = record(scene, seed);
  INFO(outcome);
  CHECK(outcome.uneven_steps == 0);
  CHECK(outcome.worst_sync < kMs);
  CHECK(outcome.worst_pitch < 1e-6);
}

TEST_CASE("with no audio to tell, a slow link passes for a slow clock, but only while it lasts") {
  const double slowness = GENERATE(0.05, 0.3);
  const auto backlog = [=](int, double taken) {
    return slowness * std::max(0.0, 20 * kS - std::abs(taken - 80 * kS));
  };
  const Outcome outcome =
      record({.length = 600 * kS, .audio_packet = 0, .extra_delay = backlog, .settles = 300 * kS}, 1);
  CAPTURE(slowness);
  INFO(outcome);
  CHECK(outcome.rises);
  CHECK(outcome.worst_length < 100 * kMs);
  CHECK(outcome.last_uneven_step < 300 * kS);
}

TEST_CASE("clocks that were far off only at first are followed back") {
  const auto early = [](double taken) { return 9 * std::min(taken, 5 * kS); };
  const Outcome outcome = record({.extra_video_time = early, .settles = 40 * kS}, 1);
  INFO(outcome);
  CHECK(outcome.rises);
  CHECK(outcome.worst_length < 300 * kMs);
  CHECK(outcome.worst_sync < 100 * kMs);
  CHECK(outcome.leaps == 0);
}

TEST_CASE("lost audio leaves silence, and the rest keeps its pitch") {
  const double speed = GENERATE(1.0, 0.97);
  const Outcome outcome =
      record({.audio_packet = 20 * kMs, .sample_speed = speed, .jitter = 5 * kMs, .lost_in_1000 = 50}, 1);
  INFO(outcome);
  CHECK(outcome.worst_sync < 60 * kMs);
  CHECK(outcome.worst_pitch < 0.03);
}

TEST_CASE("sound that stops while its clock stands still finds its picture again") {
  LiveClock clock;
  clock.restart(100 * kMillisecond);
  std::int64_t error = 0;
  for (std::int64_t now = 0; now < 60 * kSecond; now += 100 * kMillisecond) {
    REQUIRE(clock.place({kVideo, now, now}).time == now);
    if (now >= 30 * kSecond && now < 33 * kSecond) continue;
    error = clock.place({kAudio, now < 30 * kSecond ? now : now - 3 * kSecond, now}).time - now;
    if (now > 42 * kSecond) REQUIRE(std::abs(error) < 40 * kMillisecond);
  }
}

}  // namespace
}  // namespace vpipe::io
