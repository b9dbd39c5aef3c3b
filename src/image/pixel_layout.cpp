#include "src/image/pixel_layout.hpp"

#include <algorithm>
#include <cstdint>

#include "src/image/geometry.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

using Model = PixelLayout::Model;

constexpr PixelLayout planar(int shift_x, int shift_y, int depth) {
  const int step = depth > 8 ? 2 : 1;
  return {Model::yuv, {{{0, 0, step}, {1, 0, step}, {2, 0, step}}}, shift_x, shift_y, depth};
}

constexpr PixelLayout packed_rgb(int red, int green, int blue, int step) {
  return {.model = Model::rgb,
          .components = {{{0, red, step}, {0, green, step}, {0, blue, step}}},
          .alpha_offset = step == 4 ? 6 - red - green - blue : -1};
}

// In the order of `PixelFormat`.
constexpr std::array kLayouts{
    planar(1, 1, 8),
    planar(1, 0, 8),
    planar(0, 0, 8),
    planar(1, 1, 10),
    planar(1, 0, 10),
    planar(0, 0, 10),
    PixelLayout{Model::yuv, {{{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}}, 1, 1},
    PixelLayout{Model::yuv, {{{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}}, 1, 1},
    PixelLayout{Model::yuv, {{{0, 0, 2}, {1, 0, 4}, {1, 2, 4}}}, 1, 1, 10, 6},
    PixelLayout{Model::yuv, {{{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}}, 1, 0},
    PixelLayout{Model::yuv, {{{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}}, 1, 0},
    PixelLayout{Model::grey, {{{0, 0, 1}}}},
    packed_rgb(0, 1, 2, 3),
    packed_rgb(2, 1, 0, 3),
    packed_rgb(0, 1, 2, 4),
    packed_rgb(2, 1, 0, 4),
    packed_rgb(1, 2, 3, 4),
    packed_rgb(3, 2, 1, 4),
    PixelLayout{Model::rgb, {{{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}}},
    PixelLayout{Model::rgb, {{{2, 0, 1}, {1, 0, 1}, {0, 0, 1}}}},
    PixelLayout{.model = Model::grey, .components = {{{0, 0, 2}}}, .depth = 10},
    PixelLayout{.model = Model::grey, .components = {{{0, 0, 2}}}, .depth = 12},
};
static_assert(kLayouts.size() == static_cast<std::size_t>(PixelFormat::grey_12) + 1);

/// Rows this far apart copy fastest.
int pitch_of(const PlaneShape& shape) {
  return 64 * divide_up(shape.row_bytes, 64);
}

}  // namespace

const PixelLayout& layout_of(PixelFormat format) {
  const auto index = static_cast<std::size_t>(format);
  if (index >= kLayouts.size()) throw UsageError("the frame's pixel format is unknown");
  return kLayouts[index];
}

Planes as_planes(const MutablePlanes& planes) {
  Planes result;
  std::ranges::transform(planes, result.begin(), [](MutablePlane p) { return Plane{p.data, p.pitch}; });
  return result;
}

std::span<const int> components_in(const FrameFormat& format) {
  static constexpr std::array kGrey{0, kAlphaIndex};
  static constexpr std::array kColour{0, 1, 2, kAlphaIndex};
  const std::span all = layout_of(format.pixels).model == Model::grey ? std::span<const int>(kGrey) : kColour;
  return format.alpha == Alpha::ignored ? all.first(all.size() - 1) : all;
}

int depth_of(const FrameFormat& format) {
  return format.samples == SampleType::uint16 ? 16 : layout_of(format.pixels).depth;
}

SampleCoding coding_of(const FrameFormat& format) {
  return {layout_of(format.pixels).shift, (1 << depth_of(format)) - 1};
}

int sample_scale(SampleType samples) {
  if (samples == SampleType::integer) return 1;
  if (samples == SampleType::float16 || samples == SampleType::bfloat16 || samples == SampleType::uint16)
    return 2;
  if (samples == SampleType::float32) return 4;
  throw UsageError("the frame's sample type is unknown");
}

ComponentView component_of(const Planes& planes, const FrameFormat& format, int component) {
  const auto [plane, offset, step] = layout_of(format.pixels).component(component);
  const int scale = sample_scale(format.samples);
  return {planes[plane].data + offset * scale, format.sample_step.value_or(step * scale),
          planes[plane].pitch};
}

std::array<PlaneShape, 4> shapes_of(const FrameFormat& format) {
  const PixelLayout& layout = layout_of(format.pixels);
  std::array<PlaneShape, 4> shapes{};
  for (const int i : components_in(format)) {
    const auto [plane, offset, step] = layout.component(i);
    const int end = offset + (layout.columns(i, format.width) - 1) * step + layout.bytes();
    shapes[plane] = {std::max(shapes[plane].row_bytes, end * sample_scale(format.samples)),
                     layout.rows(i, format.height)};
  }
  return shapes;
}

std::size_t packed_bytes(const FrameFormat& format) {
  std::size_t bytes = 0;
  for (const PlaneShape& shape : shapes_of(format)) bytes += std::size_t{1} * pitch_of(shape) * shape.rows;
  return bytes;
}

MutablePlanes packed_planes(std::uint8_t* data, const FrameFormat& format) {
  MutablePlanes planes;
  for (int i = 0; const PlaneShape& shape : shapes_of(format)) {
    planes[i] = {data, pitch_of(shape)};
    data = planes[i++].row(shape.rows);
  }
  return planes;
}

FrameFormat plain_format(const VideoFormat& video) {
  using enum PixelFormat;
  const PixelFormat grey_pixels = video.bit_depth == 8 ? grey : video.bit_depth == 10 ? grey_10 : grey_12;
  return {.pixels = video.grey             ? grey_pixels
                    : video.bit_depth == 8 ? i420
                                           : i420_10,
          .width = video.width,
          .height = video.height,
          .full_range = video.color.full_range};
}

std::array<const std::uint8_t*, 2> extent_of(const Planes& planes, const FrameFormat& format, int component) {
  const PixelLayout& layout = layout_of(format.pixels);
  const ComponentView view = component_of(planes, format, component);
  const std::ptrdiff_t across = view.x_step * (layout.columns(component, format.width) - 1);
  const std::ptrdiff_t down = view.y_step * (layout.rows(component, format.height) - 1);
  const std::ptrdiff_t none = 0;
  const int bytes = layout.bytes() * sample_scale(format.samples);
  return {view.origin + std::min(across, none) + std::min(down, none),
          view.origin + std::max(across, none) + std::max(down, none) + bytes - 1};
}

}  // namespace vpipe
