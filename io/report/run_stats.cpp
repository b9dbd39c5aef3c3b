#include "vpipe/io/run_stats.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>

#include "io/base/text.hpp"

namespace vpipe::io {
namespace {

void widen(std::optional<GpuInterval>& interval, const std::optional<GpuInterval>& other) {
  if (!other) return;
  if (!interval) interval = other;
  if (other->begin.elapsed_ns < interval->begin.elapsed_ns) interval->begin = other->begin;
  if (other->end.elapsed_ns > interval->end.elapsed_ns) interval->end = other->end;
}

/// In a process that has encoded before, the first interval reaches back over the pause since then.
std::optional<GpuInterval> since_submission(const FrameStats& stats) {
  if (!stats.gpu_interval || stats.latency_us <= 0) return stats.gpu_interval;
  auto [begin, end] = *stats.gpu_interval;
  begin.elapsed_ns =
      std::max(begin.elapsed_ns, end.elapsed_ns - static_cast<std::int64_t>(1000 * stats.latency_us));
  begin.busy_ns = std::max(begin.busy_ns, end.busy_ns - (end.elapsed_ns - begin.elapsed_ns));
  return GpuInterval{begin, end};
}

std::set<std::string> devices_in(const std::string& list) {
  std::set<std::string> devices;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) devices.insert(name);
  devices.erase("");
  return devices;
}

}  // namespace

void Mean::add(std::optional<double> value) {
  if (!value) return;
  sum_ += *value;
  ++count_;
}

void Mean::merge(const Mean& other) {
  sum_ += other.sum_;
  count_ += other.count_;
}

std::optional<double> Mean::value() const {
  return count_ > 0 ? std::optional(sum_ / static_cast<double>(count_)) : std::nullopt;
}

void Totals::add(const Packet& packet) {
  const FrameStats& stats = packet.stats;
  ++frames;
  bytes += static_cast<std::int64_t>(packet.data.size());
  psnr_y.add(stats.psnr_y);
  motion.add(stats.motion);
  for (std::size_t i = 0; i < kStages.size(); ++i) stage_us[i].add(stats.stages.*kStages[i].microseconds);
  widen(gpu_interval, frames == 1 ? since_submission(stats) : stats.gpu_interval);
}

void Totals::merge(const Totals& other) {
  frames += other.frames;
  bytes += other.bytes;
  psnr_y.merge(other.psnr_y);
  motion.merge(other.motion);
  for (std::size_t i = 0; i < kStages.size(); ++i) stage_us[i].merge(other.stage_us[i]);
  widen(gpu_interval, other.gpu_interval);
}

std::optional<double> Totals::gpu_utilization() const {
  return gpu_interval ? std::optional(gpu_interval->utilization()) : std::nullopt;
}

void RunStats::add(const RunStats& other) {
  totals.merge(other.totals);
  frames_in += other.frames_in;
  nvdec_frames += other.nvdec_frames;
  decode_errors += other.decode_errors;
  file_bytes += other.file_bytes;
  video_seconds += other.video_seconds;
  is_complete &= other.is_complete;
  encoder = other.encoder;
  add_device(other.device);
  config = other.config;
}

/// Clocks of different GPUs cannot be compared, so the interval in `totals` is valid only for a run on one
/// GPU.
std::optional<double> RunStats::gpu_utilization() const {
  if (time_use.empty() && devices_in(device).size() > 1) return std::nullopt;
  if (time_use.size() < 2 || !totals.gpu_interval) return totals.gpu_utilization();
  Mean mean;
  for (const TimeUse& use : time_use)
    mean.add(static_cast<double>(use.busy_ns) / static_cast<double>(use.elapsed_ns()));
  return mean.value();
}

void RunStats::add_device(const std::string& devices) {
  device = joined(devices_in(device + ',' + devices), ",");
}

void RunStats::take_time(const TimeMeter& meter) {
  time_use = meter.read();
  const auto ours = devices_in(device);
  std::erase_if(time_use, [&](const TimeUse& use) { return !ours.contains(use.device); });
}

TimeUse RunStats::total_time_use() const {
  TimeUse sum;
  for (const TimeUse& use : time_use) {
    sum.busy_ns += use.busy_ns;
    std::ranges::transform(sum.idle_ns, use.idle_ns, sum.idle_ns.begin(), std::plus());
  }
  return sum;
}

}  // namespace vpipe::io
