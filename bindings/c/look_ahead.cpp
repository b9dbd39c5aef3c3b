#include "vpipe/look_ahead.hpp"

#include "bindings/c/boundary.hpp"
#include "bindings/c/conversions.hpp"

using namespace vpipe;
using namespace vpipe::c;

struct vpipe_look_ahead {
  LookAhead look_ahead;
  bool finished = false;
};

namespace {

vpipe_look_ahead_settings default_look_ahead_settings() {
  const LookAheadSettings settings;
  return {.size = sizeof(vpipe_look_ahead_settings),
          .gpu = VPIPE_UNSET,
          .depth = settings.depth,
          .strength = settings.strength,
          .denoise = settings.denoise,
          .pictures = settings.pictures,
          .results = static_cast<int>(settings.results)};
}

LookAheadSettings look_ahead_settings_of(const vpipe_look_ahead_settings* settings) {
  if (settings == nullptr) return {};
  const vpipe_look_ahead_settings c = read(settings, "settings", default_look_ahead_settings());
  return {.gpu = unless_unset(c.gpu),
          .depth = c.depth,
          .strength = c.strength,
          .denoise = c.denoise,
          .pictures = c.pictures != 0,
          .results = memory_of(c.results, "settings.results")};
}

vpipe_frame_analysis c_analysis(const FrameAnalysis& analysis) {
  static_assert(sizeof(vpipe_macroblock_analysis) == sizeof(MacroblockAnalysis));
  vpipe_frame_analysis c{
      .size = sizeof(vpipe_frame_analysis),
      .frame = analysis.frame,
      .pts = analysis.pts,
      .duration = analysis.duration,
      .inter_cost = analysis.inter_cost,
      .intra_cost = analysis.intra_cost,
      .scene_cut = analysis.scene_cut,
      .memory = static_cast<int>(analysis.memory),
      .macroblock_count = analysis.macroblocks.size(),
      .macroblocks = reinterpret_cast<const vpipe_macroblock_analysis*>(analysis.macroblocks.data()),
      .qp_offsets = analysis.qp_offsets.data(),
      .picture = {}};
  if (analysis.picture) copy_planes(*analysis.picture, c.picture);
  return c;
}

}  // namespace

vpipe_status vpipe_look_ahead_settings_init(vpipe_look_ahead_settings* settings, size_t size) {
  return initialise(default_look_ahead_settings(), settings, size, "settings");
}

vpipe_status vpipe_look_ahead_open(const vpipe_video_format* format,
                                   const vpipe_look_ahead_settings* settings, vpipe_look_ahead** look_ahead) {
  return open_handle(look_ahead, "look_ahead", [&] {
    return new vpipe_look_ahead{LookAhead(video_format_of(format), look_ahead_settings_of(settings))};
  });
}

void vpipe_look_ahead_close(vpipe_look_ahead* look_ahead) {
  delete look_ahead;
}

vpipe_status vpipe_look_ahead_submit(vpipe_look_ahead* look_ahead, const vpipe_frame* frame) {
  return guarded([&] {
    vpipe_look_ahead& handle = required(look_ahead, "look_ahead");
    const Frame ours = frame_of(frame);
    if (!handle.finished && handle.look_ahead.full()) return VPIPE_AGAIN;
    handle.look_ahead.submit(ours);
    return VPIPE_OK;
  });
}

vpipe_status vpipe_look_ahead_finish(vpipe_look_ahead* look_ahead) {
  return guarded([&] {
    required(look_ahead, "look_ahead").look_ahead.finish();
    look_ahead->finished = true;
  });
}

vpipe_status vpipe_look_ahead_receive(vpipe_look_ahead* look_ahead, vpipe_frame_analysis* analysis,
                                      void* cuda_stream) {
  return guarded([&] {
    size_of(analysis, "analysis");  // Before an analysis is taken, which would be lost.
    const std::optional<FrameAnalysis> next =
        required(look_ahead, "look_ahead").look_ahead.receive(cuda_stream);
    if (!next) return look_ahead->finished ? VPIPE_END : VPIPE_AGAIN;
    write(c_analysis(*next), analysis, "analysis");
    return VPIPE_OK;
  });
}

vpipe_status vpipe_look_ahead_device_memory(const vpipe_look_ahead* look_ahead, size_t* bytes) {
  return guarded(
      [&] { required(bytes, "bytes") = required(look_ahead, "look_ahead").look_ahead.device_memory(); });
}
