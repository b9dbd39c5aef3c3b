#include <algorithm>
#include <limits>

#include "bindings/c/conversions.hpp"

namespace vpipe::c {
namespace {

double or_nan(std::optional<double> value) {
  return value.value_or(std::numeric_limits<double>::quiet_NaN());
}

}  // namespace

vpipe_packet c_packet(const Packet& packet) {
  static_assert(kMaxCustomStages == VPIPE_MAX_CUSTOM_STAGES);
  constexpr GpuClocks kNoClocks{VPIPE_UNSET, VPIPE_UNSET};
  const FrameStats& stats = packet.stats;
  const auto [begin, end] = stats.gpu_interval.value_or(GpuInterval{kNoClocks, kNoClocks});
  vpipe_packet c{.size = sizeof(vpipe_packet),
                 .data = packet.data.data(),
                 .bytes = packet.data.size(),
                 .pts = packet.pts,
                 .dts = packet.dts,
                 .duration = packet.duration,
                 .keyframe = packet.keyframe,
                 .type = static_cast<int>(stats.type),
                 .reconstruction = {},
                 .frame = stats.frame,
                 .qp = stats.qp.value_or(VPIPE_UNSET),
                 .scene_cut = stats.scene_cut ? static_cast<int>(*stats.scene_cut) : VPIPE_UNSET,
                 .cost = stats.cost.value_or(VPIPE_UNSET),
                 .psnr_y = or_nan(stats.psnr_y),
                 .clipped = or_nan(stats.clipped),
                 .latency_us = stats.latency_us,
                 .gpu_us = or_nan(stats.gpu_us),
                 .gpu_utilization = stats.gpu_interval ? stats.gpu_interval->utilization() : or_nan({}),
                 .gpu_elapsed_ns = {begin.elapsed_ns, end.elapsed_ns},
                 .gpu_busy_ns = {begin.busy_ns, end.busy_ns},
                 .filter_us = or_nan(stats.stages.filter_us),
                 .cost_us = or_nan(stats.stages.cost_us),
                 .reduce_us = or_nan(stats.stages.reduce_us),
                 .decide_us = or_nan(stats.stages.decide_us),
                 .reconstruct_us = or_nan(stats.stages.reconstruct_us),
                 .deblock_us = or_nan(stats.stages.deblock_us),
                 .entropy_us = or_nan(stats.stages.entropy_us),
                 .custom_us = {},
                 .input_wait_us = stats.waits.input_us,
                 .encode_wait_us = stats.waits.encode_us,
                 .output_wait_us = stats.waits.output_us,
                 .capture_us = stats.capture_us.value_or(VPIPE_UNSET)};
  if (packet.reconstruction) copy_planes(*packet.reconstruction, c.reconstruction);
  std::transform(stats.stages.custom_us.begin(), stats.stages.custom_us.end(), c.custom_us, or_nan);
  return c;
}

}  // namespace vpipe::c
