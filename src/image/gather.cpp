#include "src/image/gather.hpp"

#include "src/image/colorimetry.hpp"

namespace vpipe {

bool needs_gathering(const FrameFormat& format) {
  return is_float(format.samples) || format.sample_step;
}

FrameFormat gathered(const FrameFormat& format, const VideoFormat& video) {
  FrameFormat result = format;
  result.sample_step.reset();
  const PixelLayout& layout = layout_of(format.pixels);
  if (!needs_gathering(format) || layout.depth > 8) return result;
  const PixelFormat pixels = layout.model == PixelLayout::Model::rgb    ? PixelFormat::rgb_planar
                             : layout.model == PixelLayout::Model::grey ? PixelFormat::grey
                             : layout.chroma_shift_y != 0               ? PixelFormat::i420
                             : layout.chroma_shift_x != 0               ? PixelFormat::i422
                                                                        : PixelFormat::i444;
  const bool needs_precision = video.bit_depth > 8 || curve_of(format.color.transfer) != Curve::display;
  const bool is_wide = format.samples == SampleType::uint16 || (is_float(format.samples) && needs_precision);
  result.pixels = pixels;
  result.samples = is_wide ? SampleType::uint16 : SampleType::integer;
  result.range = {};
  return result;
}

GatherJob gather_job(const Planes& from, const FrameFormat& format, const VideoFormat& video,
                     const MutablePlanes& to) {
  const PixelLayout& layout = layout_of(format.pixels);
  GatherJob job{.samples = layout.depth > 8 ? SampleType::uint16 : format.samples,
                .low = format.range.low,
                .scale = 510 / (format.range.high - format.range.low),
                .is_wide = depth_of(gathered(format, video)) > 8,
                .widening = format.full_range || layout.model == PixelLayout::Model::rgb ? 257.0F : 256.0F};
  for (const int i : components_in(format)) {
    job.components[i] = {.from = component_of(from, format, i),
                         .to = to[i].data,
                         .pitch = to[i].pitch,
                         .columns = layout.columns(i, format.width),
                         .rows = layout.rows(i, format.height)};
    if (layout.model != PixelLayout::Model::rgb && i != kAlphaIndex)
      job.components[i].black = i > 0 ? 128 : format.full_range ? 0 : 16;
  }
  return job;
}

std::optional<double> clipped_share(const FrameFormat& format, std::int64_t count) {
  if (!is_float(format.samples)) return std::nullopt;
  double samples = 0;
  const PixelLayout& layout = layout_of(format.pixels);
  for (const int i : components_in(format))
    samples += 1.0 * layout.columns(i, format.width) * layout.rows(i, format.height);
  return static_cast<double>(count) / samples;
}

}  // namespace vpipe
