#include "src/image/stamp.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>

#include "src/image/colorimetry.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// A dot is this share of the picture's shorter side, so the digits of 1080p are 28 pixels high.
constexpr double kDotShare = 1 / 256.0;

std::string_view stamp_text(const Frame& frame) {
  return {frame.stamp.begin(), std::ranges::find(frame.stamp, '\0')};
}

/// HDR's largest signal would dazzle, so it gets the reference white of BT.2408.
double white_signal(Curve curve) {
  return curve == Curve::pq ? 0.58 : curve == Curve::hlg ? 0.75 : 1;
}

}  // namespace

void check_stamp(const Frame& frame) {
  if (const auto at = stamp_text(frame).find_first_not_of(kFontCharacters); at != std::string_view::npos) {
    throw UsageError(fmt::format(
        "a frame's stamp may hold digits, spaces and the signs - + : and ., but its byte {} is {:#04x}", at,
        static_cast<std::uint8_t>(frame.stamp[at])));
  }
}

Stamp stamp_of(const Frame& frame, const VideoFormat& video) {
  if (!has_stamp(frame)) return {};
  const std::string_view text = stamp_text(frame);
  const int columns = kGlyphAdvance * static_cast<int>(text.size()) + 1;
  const auto wanted = static_cast<int>(std::lround(kDotShare * std::min(video.width, video.height)));
  const int dot = std::max(std::min(wanted, video.width / columns), 1);
  const auto side = [&](int dots, int whole) { return std::min((dots * dot + 1) / 2 * 2, whole); };
  const CodeRange range(false, video.color.full_range, video.bit_depth);
  const double white = range.zero + range.span * white_signal(curve_of(video.color.transfer));
  Stamp stamp{.width = side(columns, video.width),
              .height = side(kGlyphRows + 2, video.height),
              .dot = dot,
              .black = static_cast<DeepSample>(range.zero),
              .white = static_cast<DeepSample>(std::lround(white)),
              .chroma = static_cast<DeepSample>(1 << (video.bit_depth - 1)),
              .length = static_cast<std::uint8_t>(text.size())};
  for (std::size_t i = 0; i < text.size(); ++i) stamp.glyphs[i] = kFontCharacters.find(text[i]);
  return stamp;
}

}  // namespace vpipe
