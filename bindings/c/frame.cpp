#include "bindings/c/boundary.hpp"
#include "bindings/c/conversions.hpp"
#include "vpipe/error.hpp"

namespace vpipe::c {
namespace {

Rational rational_of(vpipe_rational value) {
  return {value.num, value.den};
}

vpipe_video_format default_video_format() {
  const VideoFormat format;
  const auto c_rational = [](Rational value) { return vpipe_rational{value.num, value.den}; };
  return {.size = sizeof(vpipe_video_format),
          .width = format.width,
          .height = format.height,
          .frame_rate = c_rational(format.frame_rate),
          .time_base = c_rational(format.time_base),
          .usual_rate = c_rational(format.usual_rate),
          .sample_aspect = c_rational(format.sample_aspect),
          .primaries = format.color.primaries,
          .transfer = format.color.transfer,
          .matrix = format.color.matrix,
          .full_range = format.color.full_range,
          .centred_chroma = format.color.centred_chroma,
          .bit_depth = format.bit_depth,
          .grey = format.grey,
          .mastering_display = nullptr,
          .light_levels = nullptr};
}

std::optional<MasteringDisplay> display_of(const vpipe_mastering_display* c) {
  if (c == nullptr) return std::nullopt;
  MasteringDisplay display{.max_luminance = c->max_luminance, .min_luminance = c->min_luminance};
  for (std::size_t i = 0; i < display.chromaticities.size(); ++i)
    display.chromaticities[i] = {c->chromaticities[i][0], c->chromaticities[i][1]};
  return display;
}

std::optional<LightLevels> levels_of(const vpipe_light_levels* c) {
  return c != nullptr ? std::optional(LightLevels{c->max_cll, c->max_fall}) : std::nullopt;
}

FrameFormat frame_format_of(const vpipe_frame_format& c) {
  const auto code_point = [](int value) { return value != 0 ? value : FrameColor().matrix; };
  FrameFormat format{
      .pixels = enum_of<PixelFormat::grey_12, VPIPE_PIXELS_GREY_12>(c.pixels, "frame.format.pixels"),
      .width = c.width,
      .height = c.height,
      .full_range = c.full_range != 0,
      .orientation = {c.transpose != 0, c.mirror != 0, c.flip != 0},
      .samples = sample_type_of(c.samples, "frame.format.samples"),
      .color = {code_point(c.primaries), code_point(c.transfer), code_point(c.matrix),
                enum_of<ChromaSite::bottom, VPIPE_CHROMA_BOTTOM>(c.chroma_site, "frame.format.chroma_site"),
                c.peak_nits},
      .alpha = enum_of<Alpha::premultiplied, VPIPE_ALPHA_PREMULTIPLIED>(c.alpha, "frame.format.alpha"),
      .crop = {c.crop_left, c.crop_top, c.crop_right, c.crop_bottom}};
  if (c.background != nullptr) format.background = {c.background[0], c.background[1], c.background[2]};
  if (c.sample_aspect.num != 0) format.sample_aspect = rational_of(c.sample_aspect);
  if (c.low != 0 || c.high != 0) format.range = {c.low, c.high};
  if (c.sample_step != nullptr) format.sample_step = *c.sample_step;
  return format;
}

}  // namespace

Memory memory_of(std::int64_t memory, const char* name) {
  return enum_of<Memory::device, VPIPE_MEMORY_DEVICE>(memory, name);
}

SampleType sample_type_of(int samples, const char* name) {
  return enum_of<SampleType::uint16, VPIPE_SAMPLES_UINT16>(samples, name);
}

VideoFormat video_format_of(const vpipe_video_format* format) {
  const vpipe_video_format c = read(format, "format", default_video_format());
  if (c.matrix == 0) throw UsageError("`format.matrix` cannot be 0: start with vpipe_video_format_init");
  return {.width = c.width,
          .height = c.height,
          .frame_rate = rational_of(c.frame_rate),
          .sample_aspect = rational_of(c.sample_aspect),
          .color = {c.primaries, c.transfer, c.matrix, c.full_range != 0, c.centred_chroma != 0},
          .usual_rate = rational_of(c.usual_rate),
          .time_base = rational_of(c.time_base),
          .bit_depth = c.bit_depth != 0 ? c.bit_depth : VideoFormat().bit_depth,
          .grey = c.grey != 0,
          .mastering_display = display_of(c.mastering_display),
          .light_levels = levels_of(c.light_levels)};
}

Frame frame_of(const vpipe_frame* frame) {
  const vpipe_frame c = read(frame, "frame");
  Frame ours{.pts = c.pts,
             .memory = memory_of(c.memory, "frame.memory"),
             .cuda_stream = c.cuda_stream,
             .duration = c.duration,
             .alpha = {static_cast<const std::uint8_t*>(c.alpha.data), c.alpha.pitch}};
  for (std::size_t i = 0; i < ours.planes.size(); ++i) {
    ours.planes[i] = {static_cast<const std::uint8_t*>(c.planes[i].data), c.planes[i].pitch};
  }
  if (c.capture_us != 0) ours.capture_us = c.capture_us;
  if (c.format != nullptr) ours.format = frame_format_of(read(c.format, "frame.format"));
  return ours;
}

}  // namespace vpipe::c

vpipe_status vpipe_video_format_init(vpipe_video_format* format, size_t size) {
  return vpipe::c::initialise(vpipe::c::default_video_format(), format, size, "format");
}
