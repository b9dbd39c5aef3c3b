// What a caller hands an encoder is checked before anything reads it.

#include "src/image/frame_checks.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "src/base/readable.hpp"
#include "src/image/color_mapping.hpp"
#include "src/image/geometry.hpp"
#include "src/image/pixel_layout.hpp"
#include "src/image/stamp.hpp"

namespace vpipe {
namespace {

/// Rows and samples no further apart than this cannot overflow an address.
constexpr std::ptrdiff_t kLongestStep = std::ptrdiff_t{1} << 40;

bool is_sane(std::ptrdiff_t step) {
  return step >= -kLongestStep && step <= kLongestStep;
}

void check_memory(Memory memory) {
  if (memory != Memory::host && memory != Memory::pinned && memory != Memory::device)
    throw UsageError("the kind of memory is unknown");
}

void check_looks(const FrameFormat& format) {
  const FrameColor& color = format.color;
  if (std::min({color.primaries, color.transfer, color.matrix}) < 0 ||
      std::max({color.primaries, color.transfer, color.matrix}) > 255)
    throw UsageError("a frame's primaries, transfer and matrix are code points from 0 to 255");
  if (color.chroma_site < ChromaSite::unspecified || color.chroma_site > ChromaSite::bottom)
    throw UsageError("the frame's chroma site is unknown");
  if (!(color.peak_nits >= 0)) throw UsageError(fmt::format("a peak cannot be {} cd/m2", color.peak_nits));
  const auto is_moderate = [](float value) { return std::abs(value) <= 16; };
  if (const auto& profile = color.profile; profile && !(std::ranges::all_of(profile->to_bt709, is_moderate) &&
                                                        profile->gamma >= 0 && is_moderate(profile->gamma)))
    throw UsageError("a colour profile's matrix has entries from -16 to 16, and its gamma is from 0 to 16");
  if (format.alpha < Alpha::ignored || format.alpha > Alpha::premultiplied)
    throw UsageError("the frame's kind of alpha is unknown");
  if (format.fit && (*format.fit < Fit::contain || *format.fit > Fit::stretch))
    throw UsageError("the frame's fit is unknown");
  if (const auto [num, den] = format.sample_aspect; num < 0 || (num > 0 && den < 1))
    throw UsageError(fmt::format("a sample aspect cannot be {}:{}", num, den));
  if (const auto [left, top, right, bottom] = format.crop; std::min({left, top, right, bottom}) < 0 ||
                                                           left >= format.width - right ||
                                                           top >= format.height - bottom)
    throw UsageError("a crop cannot be negative, and must leave some of the frame");
}

void check_format(const FrameFormat& format) {
  if (std::min(format.width, format.height) < 1 || std::max(format.width, format.height) > kMaxFrameSide) {
    throw UsageError(fmt::format("a frame has 1 to {} pixels a side, not {}x{}", kMaxFrameSide, format.width,
                                 format.height));
  }
  check_looks(format);
  const PixelLayout& layout = layout_of(format.pixels);
  if (format.sample_step && std::max(layout.components[0].step, layout.components[1].step) > layout.bytes())
    throw UsageError("a sample step needs a planar pixel format, such as rgb_planar");
  if (sample_scale(format.samples) == 1) return;
  if (layout.depth != 8)
    throw UsageError("16-bit and floating-point samples cannot go with a 10-bit or 12-bit pixel format");
  if (!is_float(format.samples)) return;
  if (const auto [low, high] = format.range; !(high > low && std::isnormal(510 / (high - low))))
    throw UsageError(fmt::format("a value range must be finite and rise, not go from {} to {}", low, high));
}

void check_plane(const Frame& frame, const FrameFormat& format, int index, const PlaneShape& shape) {
  const auto [data, pitch] = planes_of(frame)[index];
  const char* const name = kPlaneNames[index];
  const std::ptrdiff_t step = format.sample_step.value_or(0);
  if (data == nullptr) throw UsageError(fmt::format("{} is null", name));
  if (!is_sane(pitch) || !is_sane(step))
    throw UsageError(fmt::format("{} has a pitch or step beyond any memory", name));
  // The GPU's copies cannot walk rows bottom-up.
  if (!format.sample_step && (frame.memory == Memory::host ? std::abs(pitch) : pitch) < shape.row_bytes) {
    throw UsageError(
        fmt::format("{} has a pitch of {}, less than its width of {} bytes", name, pitch, shape.row_bytes));
  }
  if (const int size =
          sample_scale(format.samples) * (format.sample_step ? layout_of(format.pixels).bytes() : 1);
      (reinterpret_cast<std::intptr_t>(data) | pitch | step) % size != 0)
    throw UsageError(fmt::format("{} is not aligned to its samples of {} bytes", name, size));
}

void check_messages(std::span<const Sei> messages) {
  constexpr std::size_t kUuidBytes = 16;
  std::size_t bytes = 0;
  for (const auto& [payload, type] : messages) {
    if (type < 0 || type > 254) throw UsageError(fmt::format("an SEI type is from 0 to 254, not {}", type));
    if (payload.empty() || payload.data() == nullptr) throw UsageError("an SEI payload is empty or null");
    if (type == 5 && payload.size() < kUuidBytes)
      throw UsageError(
          fmt::format("SEI of type 5 starts with a UUID of 16 bytes, but has only {}", payload.size()));
    if (payload.size() > kMaxSeiBytes - bytes)
      throw UsageError(fmt::format("a frame takes at most {} bytes of SEI", kMaxSeiBytes));
    bytes += payload.size();
    require_readable(&payload.front(), &payload.back(), "an SEI payload");
  }
}

/// What would change the samples of such a frame on their way into the stream, if anything.
std::optional<std::string> obstacle_to_lossless(const FrameFormat& from, const VideoFormat& to) {
  const PixelLayout& layout = layout_of(from.pixels);
  const bool is_yuv = layout.model == PixelLayout::Model::yuv;
  if (layout.model == PixelLayout::Model::rgb)
    return "it is RGB, and only grey and 4:2:0 Y'CbCr are coded as they are";
  if (is_float(from.samples)) return "its samples are floats, which would be rounded";
  if (from.alpha != Alpha::ignored) return "it would be laid over a background by its alpha";
  if (is_yuv && to.grey) return "it has colour, and the stream is grey";
  if (is_yuv && layout.chroma_shift_y == 0)
    return fmt::format("it is {}, and the stream is 4:2:0", layout.chroma_shift_x == 0 ? "4:4:4" : "4:2:2");
  if (depth_of(from) != to.bit_depth)
    return fmt::format("its bit depth is {}, and the stream's is {}", depth_of(from), to.bit_depth);
  if (from.full_range != to.color.full_range) {
    const auto name = [](bool is_full) { return is_full ? "full" : "limited"; };
    return fmt::format("its range is {}, and the stream's is {}", name(from.full_range),
                       name(!from.full_range));
  }
  const Framing framing(from, to);
  if (!framing.keeps_pixels()) {
    return fmt::format("its size of {}x{} would be scaled to the stream's size and shape, {}x{}",
                       framing.x.size, framing.y.size, to.width, to.height);
  }
  if (needs_color_mapping(from, to)) return "its primaries, transfer or matrix are not the stream's";
  if (is_yuv && (framing.x.moves_chroma() || framing.y.moves_chroma()))
    return "its chroma site, once it is cropped and upright, is not the stream's; a crop needs even offsets";
  return std::nullopt;
}

}  // namespace

void check_frame(const Frame& frame, const VideoFormat& video) {
  const FrameFormat format = frame.format.value_or(plain_format(video));
  check_memory(frame.memory);
  check_format(format);
  check_stamp(frame);
  const auto shapes = shapes_of(format);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    if (shapes[i].rows > 0) check_plane(frame, format, i, shapes[i]);
  }
  if (frame.memory == Memory::device) return;
  const PixelLayout& layout = layout_of(format.pixels);
  for (const int i : components_in(format)) {
    const auto [first, last] = extent_of(planes_of(frame), format, i);
    require_readable(first, last, kPlaneNames[layout.component(i).plane]);
  }
}

FrameFormat lossless_format(const Frame& frame, const VideoFormat& video) {
  FrameFormat format = frame.format.value_or(plain_format(video));
  const bool is_grey = format.pixels == PixelFormat::grey;
  if (format.samples == SampleType::uint16 && video.bit_depth > 8 &&
      (is_grey || format.pixels == PixelFormat::i420)) {
    format.pixels = plain_format({.bit_depth = video.bit_depth, .grey = is_grey}).pixels;
    format.samples = SampleType::integer;
  }
  if (const auto obstacle = obstacle_to_lossless(format, video))
    throw UsageError("a lossless stream cannot take this frame: " + *obstacle);
  return format;
}

void check_depth(const Planes& planes, const FrameFormat& format) {
  const SampleCoding coding = coding_of(format);
  if (!coding.is_wide()) return;
  const Framing framing(format, {.width = format.width, .height = format.height});
  const auto views = framing.views(planes);
  int largest = 0;
  for (const int i : components_in(format)) {
    const auto count = [&](const Framing::Axis& axis) { return i == 0 ? axis.size : axis.chroma_samples; };
    for (int y = 0; y < count(framing.y); ++y) {
      const std::uint8_t* bytes = views[i].origin + y * views[i].y_step;
      for (int x = count(framing.x); x > 0; --x, bytes += views[i].x_step)
        largest = std::max(largest, bytes[0] | bytes[1] << 8);
    }
  }
  if (coding.is_exceeded_by(largest)) {
    throw UsageError(fmt::format("the frame has the value {}, but a lossless stream of {} bits holds 0 to {}",
                                 largest, depth_of(format), coding.mask));
  }
}

void check_directions(const Directions& directions, const VideoFormat& video) {
  check_messages(directions.sei);
  const std::span offsets = directions.qp_offsets;
  if (offsets.empty()) return;
  check_memory(directions.qp_memory);
  if (const Geometry size(video.width, video.height); std::ssize(offsets) != size.macroblocks()) {
    throw UsageError(fmt::format("a QP map for {}x{} has {} rows of {} offsets, not {} in all", size.width,
                                 size.height, size.mb_height, size.mb_width, offsets.size()));
  }
  if (offsets.data() == nullptr) throw UsageError("the QP map is null");
  if (directions.qp_memory != Memory::device)
    require_readable(&offsets.front(), &offsets.back(), "the QP map");
}

}  // namespace vpipe
