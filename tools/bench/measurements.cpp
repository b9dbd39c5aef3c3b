#include "tools/bench/measurements.hpp"

#include <algorithm>
#include <utility>

#include "vpipe/io/summary.hpp"

namespace vpipe::tools {
namespace {

/// By nearest rank: the least value that `percent` of them do not exceed.
double percentile(const std::vector<float>& sorted, std::size_t percent) {
  return sorted.at((sorted.size() * percent + 99) / 100 - 1);
}

}  // namespace

Measurements::Measurements(std::int64_t expected_packets, io::RunStats run) : stats_(std::move(run)) {
  latencies_ms_.reserve(expected_packets);
  capture_latencies_ms_.reserve(expected_packets);
}

void Measurements::start() {
  cpu_at_start_ = std::clock();
  clock_ = {};
}

void Measurements::add(const Packet& packet) {
  const std::lock_guard lock(mutex_);
  last_packet_s_ = clock_.seconds();
  totals_.add(packet);
  latencies_ms_.push_back(static_cast<float>(packet.stats.latency_us / 1000));
  if (packet.keyframe && stats_.config.is_paced) key_latencies_ms_.push_back(latencies_ms_.back());
  if (const auto capture = packet.stats.capture_us) {
    const auto latency = Stopwatch::Clock::now().time_since_epoch() - std::chrono::microseconds(*capture);
    capture_latencies_ms_.push_back(std::chrono::duration<float, std::milli>(latency).count());
  }
}

std::vector<io::JsonMember> Measurements::results() {
  const double cpu_ms = static_cast<double>(std::clock() - cpu_at_start_) * 1000 / CLOCKS_PER_SEC;
  const auto frames = static_cast<double>(totals_.frames);
  stats_.frames_in = totals_.frames;
  stats_.config.late_frames = late_frames_;
  stats_.take_time(meter_);
  std::ranges::sort(latencies_ms_);
  std::vector<io::JsonMember> members{{"fps", frames / last_packet_s_},
                                      {"frames", totals_.frames},
                                      {"bytes", totals_.bytes},
                                      {"gpu_utilization", stats_.gpu_utilization()},
                                      {"latency_ms_p50", percentile(latencies_ms_, 50)},
                                      {"latency_ms_p99", percentile(latencies_ms_, 99)},
                                      {"cpu_ms_per_frame", cpu_ms / frames},
                                      {"psnr_y", totals_.psnr_y.value()}};
  for (std::size_t i = 0; i < kStages.size(); ++i) {
    members.push_back({kStages[i].name, totals_.stage_us[i].value()});
  }
  if (capture_latencies_ms_.empty()) return members;
  std::ranges::sort(capture_latencies_ms_);
  members.push_back({"capture_latency_ms_p50", percentile(capture_latencies_ms_, 50)});
  members.push_back({"capture_latency_ms_p99", percentile(capture_latencies_ms_, 99)});
  members.push_back({"capture_latency_ms_max", percentile(capture_latencies_ms_, 100)});
  members.push_back({"frames_late", late_frames_.load()});
  std::ranges::sort(key_latencies_ms_);
  members.push_back({"key_latency_ms_p50", percentile(key_latencies_ms_, 50)});
  members.push_back({"key_latency_ms_max", percentile(key_latencies_ms_, 100)});
  return members;
}

}  // namespace vpipe::tools
