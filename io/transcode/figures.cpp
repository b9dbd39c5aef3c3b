#include "vpipe/io/figures.hpp"

#include <set>
#include <sstream>

#include "io/joined.hpp"

namespace vpipe::io {
namespace {

std::set<std::string> devices_in(const std::string& list) {
  std::set<std::string> devices;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) devices.insert(name);
  devices.erase("");
  return devices;
}

}  // namespace

void Figures::add(const Figures& other) {
  totals.merge(other.totals);
  frames_in += other.frames_in;
  nvdec_frames += other.nvdec_frames;
  decode_errors += other.decode_errors;
  file_bytes += other.file_bytes;
  video_seconds += other.video_seconds;
  is_complete &= other.is_complete;
  encoder = other.encoder;
  add_device(other.device);
  circumstances = other.circumstances;
}

/// Clocks of different GPUs cannot be compared, so `totals` holds only for one.
std::optional<double> Figures::gpu_utilization() const {
  if (time_use.empty() && devices_in(device).size() > 1) return std::nullopt;
  if (time_use.size() < 2 || !totals.gpu_interval) return totals.gpu_utilization();
  Mean mean;
  for (const TimeUse& use : time_use)
    mean.add(static_cast<double>(use.busy_ns) / static_cast<double>(use.elapsed_ns()));
  return mean.value();
}

void Figures::add_device(const std::string& devices) {
  device = joined(devices_in(device + ',' + devices), ",");
}

void Figures::take_time(const TimeMeter& meter) {
  time_use = meter.read();
  const auto ours = devices_in(device);
  std::erase_if(time_use, [&](const TimeUse& use) { return !ours.contains(use.device); });
}

std::vector<JsonMember> Figures::summary(double seconds) const {
  return {{"frames_in", frames_in},
          {"frames_out", totals.frames},
          {"frames_dropped", frames_in - totals.frames},
          {"decode_errors", decode_errors},
          {"bytes", file_bytes},
          {"fps", static_cast<double>(totals.frames) / seconds},
          {"psnr_y", totals.psnr_y.value()},
          {"encoder", encoder},
          {"device", device},
          {"gpu_utilization", gpu_utilization()},
          {"video_bytes", totals.bytes},
          {"nvdec_frames", nvdec_frames},
          {"complete", is_complete}};
}

}  // namespace vpipe::io
