#include "io/run/recent_packets.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/base/time.hpp"

namespace vpipe::io {
namespace {

constexpr std::int64_t kRecent = 5 * kSecond;
constexpr std::size_t kMostRecords = 2048;

}  // namespace

void RecentPackets::add(const Packet& packet, std::int64_t now) {
  const FrameStats& stats = packet.stats;
  if (!known_since_) known_since_ = now;
  records_.push_back({now, std::ssize(packet.data),
                      stats.capture_us ? now - *stats.capture_us : std::llround(stats.latency_us),
                      stats.gpu_interval ? std::optional(stats.gpu_interval->end) : std::nullopt});
  for (; records_.size() > kMostRecords || records_.front().moment < now - kRecent; records_.pop_front())
    known_since_ = records_.front().moment;
}

void RecentPackets::describe(FeedStatus& status, std::int64_t now) const {
  const std::int64_t since = std::max(known_since_.value_or(now), now - kRecent);
  const auto first = std::ranges::upper_bound(records_, since, {}, &Record::moment);
  if (first == records_.end()) return;
  const double seconds = static_cast<double>(now - since) / kSecond;
  std::vector<double> latencies;
  for (auto record = first; record != records_.end(); ++record) {
    latencies.push_back(static_cast<double>(record->latency) / kSecond);
    status.bits_per_second += 8 * static_cast<double>(record->bytes) / seconds;
  }
  status.fps = static_cast<double>(latencies.size()) / seconds;
  std::ranges::sort(latencies);
  status.latency_p50_s = latencies[(latencies.size() - 1) / 2];
  status.latency_p99_s = latencies[(latencies.size() * 99 - 1) / 100];
  const auto &begin = records_.front().clocks, &end = records_.back().clocks;
  if (begin && end && end->elapsed_ns > begin->elapsed_ns)
    status.gpu_utilization = GpuInterval{*begin, *end}.utilization();
}

}  // namespace vpipe::io
