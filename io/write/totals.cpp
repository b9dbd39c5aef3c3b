#include "vpipe/io/totals.hpp"

namespace vpipe::io {

void Mean::add(std::optional<double> value) {
  if (!value) return;
  sum_ += *value;
  ++count_;
}

std::optional<double> Mean::value() const {
  return count_ > 0 ? std::optional(sum_ / static_cast<double>(count_)) : std::nullopt;
}

void Totals::add(const Packet& packet) {
  const FrameStats& stats = packet.stats;
  ++frames;
  bytes += static_cast<std::int64_t>(packet.data.size());
  psnr_y.add(stats.psnr_y);
  for (std::size_t i = 0; i < kStages.size(); ++i) stage_us[i].add(stats.stages.*kStages[i].microseconds);

  if (!stats.gpu_interval) return;
  const auto& [begin, end] = *stats.gpu_interval;
  if (!gpu_interval) gpu_interval = stats.gpu_interval;
  if (begin.elapsed_ns < gpu_interval->begin.elapsed_ns) gpu_interval->begin = begin;
  if (end.elapsed_ns > gpu_interval->end.elapsed_ns) gpu_interval->end = end;
}

std::optional<double> Totals::gpu_utilization() const {
  return gpu_interval ? std::optional(gpu_interval->utilization()) : std::nullopt;
}

}  // namespace vpipe::io
