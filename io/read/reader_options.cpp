#include "vpipe/io/reader_options.hpp"

#include <algorithm>
#include <cmath>

#include "io/base/time.hpp"
#include "io/demux/source.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

int nearest_even(double side) {
  return 2 * static_cast<int>(std::clamp(std::round(side / 2), 1.0, 1e6));
}

/// Written so that NaN fails.
void require_times(const ReaderOptions& options) {
  constexpr double kLatest = 1e9;
  constexpr double kHighestFps = 1000;
  if (const double start = options.start_s.value_or(0); !(start >= 0 && start <= kLatest))
    throw UsageError("`start_s` must be from 0 to 1000000000 seconds");
  if (!(options.duration_s.value_or(1) > 0)) throw UsageError("`duration_s` must be more than 0 seconds");
  if (const auto fps = options.fps;
      fps && (fps->num < 1 || fps->den < 1 || fps->num > kHighestFps * fps->den))
    throw UsageError("`fps` must be more than 0, and at most 1000");
  if (const auto rate = options.frame_rate; rate && (rate->num < 1 || rate->den < 1))
    throw UsageError("the frame rate must be more than 0");
}

void require_depth(const ReaderOptions& options) {
  const int depth = options.bit_depth;
  if (depth != kSourceDepth && depth != 8 && depth != 10 && !(depth == 12 && options.lossless))
    throw UsageError("`bit_depth` must be 8 or 10, or 12 for lossless grey, not " + std::to_string(depth));
  if (options.lossless && options.hdr == Hdr::tonemap)
    throw UsageError("tone mapping changes the samples, so `hdr = tonemap` cannot go with `lossless`");
}

}  // namespace

void validate(const Scaling& scaling) {
  const auto [width, height] = scaling.size;
  for (const int side : {width, height, scaling.short_side}) {
    if (side < 0 || side % 2 != 0)
      throw UsageError("4:2:0 needs an even size, and no side of " + std::to_string(side));
  }
  if (scaling.short_side != 0 && (width != 0 || height != 0))
    throw UsageError("give either a size or a short side");
  require_codable_size("the size to scale to", {std::max(width, 2), std::max(height, 2)});
}

void validate(const ReaderOptions& options) {
  if (options.max_frames && *options.max_frames < 1)
    throw UsageError("the number of frames must be at least 1");
  if (options.peers < 1) throw UsageError("a reader's peers include itself, so they are at least 1");
  if (options.writers < 1) throw UsageError("a reader's writers are at least 1");
  if (options.timeout_s) require_timeout(*options.timeout_s);
  validate(options.scaling());
  if (const auto& crop = options.crop; crop && (std::min(crop->size.width, crop->size.height) < 1 ||
                                                std::min(crop->left.value_or(0), crop->top.value_or(0)) < 0))
    throw UsageError("`crop` needs a size above 0, and offsets of 0 or more");
  if (const Size raw = options.raw_size;
      (raw.width != 0 || raw.height != 0) && std::min(raw.width, raw.height) < 1) {
    throw UsageError("raw video needs both its width and its height");
  }
  if (av_get_pix_fmt(options.raw_format.c_str()) == AV_PIX_FMT_NONE) {
    throw UsageError("FFmpeg has no pixel format named '" + options.raw_format + "'");
  }
  require_times(options);
  require_depth(options);
}

void scale(VideoFormat& format, const Scaling& scaling) {
  validate(scaling);
  const auto [num, den] = format.sample_aspect.num > 0 ? format.sample_aspect : Rational{1, 1};
  const std::int64_t wide = std::int64_t{format.width} * num;
  const std::int64_t high = std::int64_t{format.height} * den;
  const double shape = static_cast<double>(wide) / static_cast<double>(high);
  const bool is_small = scaling.short_side >= std::min(format.height * shape, 1.0 * format.height);
  format.width += format.width % 2;
  format.height += format.height % 2;
  if (!scaling.has_size() || (is_small && num == den)) return;

  Size size = scaling.size;
  if (is_small) {
    size.height = format.height;
  } else if (scaling.short_side != 0) {
    (shape < 1 ? size.width : size.height) = scaling.short_side;
  }
  format.width = size.width != 0 ? size.width : nearest_even(size.height * shape);
  format.height = size.height != 0 ? size.height : nearest_even(size.width / shape);
  format.sample_aspect = {1, 1};
  if (scaling.fit || format.width == nearest_even(format.height * shape) ||
      format.height == nearest_even(format.width / shape)) {
    return;
  }
  av_reduce(&format.sample_aspect.num, &format.sample_aspect.den, wide * format.height, high * format.width,
            UINT16_MAX);
}

}  // namespace vpipe::io
