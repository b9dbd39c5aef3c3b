#include "src/rate/cap_limits.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <bit>

#include "src/h264/headers.hpp"
#include "src/h264/level.hpp"
#include "src/h264/slicing.hpp"
#include "src/refresh_cycle.hpp"
#include "src/warn.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// A start code, the header's elements that the GPU adds, and the slice's end.
constexpr int kSliceBytes = 17;
// The rest of a header, escaped; only one that may have weights or drop references is long.
constexpr int kShortHeaderBytes = 4;
constexpr int kLossyHeaderBytes = 9;
constexpr int kLongHeaderBytes = 30;
/// What CABAC's contexts take to grow sure of a flat slice's bins. A skip's is sure from the start.
constexpr int kAdaptationBytes = 24;
constexpr int kSkipRunBytes = 5;

/// What intra refresh adds to a picture of skips: a recovery point, and a flat band. In a P slice, a flat
/// macroblock takes 11 bits, or with CABAC under 4, as two bins of its type share a context and differ.
int refresh_bits(const VideoFormat& format, const CodingTools& tools, int slices) {
  if (tools.refresh_period == 0) return 0;
  const Geometry size(format.width, format.height);
  const int rows = RefreshCycle(size, tools).most_intra_rows();
  const auto prefix = static_cast<int>(h264::Headers(format, tools).prefix({.starts_refresh = true}).size());
  const int starts = std::min(slices + 1, rows);  // A band that wraps is two.
  return 8 * (prefix + starts * (tools.cabac ? kAdaptationBytes : kSkipRunBytes)) +
         rows * size.mb_width * (tools.cabac ? 4 : 11);
}

/// With CABAC, a bin takes at most 0.035 bits once its context is sure, and zero bytes grow by half when they
/// are escaped. A skipped macroblock is one such bin and a cheaper one, and a flat one seven and two.
int stand_in_bits(const VideoFormat& format, const CodingTools& tools, bool key) {
  const Geometry size(format.width, format.height);
  const int slices = h264::Slicing(size, tools.slices).count;
  const int header_bytes = tools.survives_loss() ? kLossyHeaderBytes : kShortHeaderBytes;
  if (!key)
    return kDelimiterBits + refresh_bits(format, tools, slices) +
           8 * (kSliceBytes + (tools.looks ? kLongHeaderBytes : header_bytes)) * slices +
           (tools.cabac ? size.macroblocks() / 14 : 0);
  const auto parameter_sets = static_cast<int>(h264::Headers(format, tools).prefix({}).size());
  return kDelimiterBits +
         8 * (parameter_sets + (kSliceBytes + header_bytes + (tools.cabac ? kAdaptationBytes : 0)) * slices) +
         (tools.cabac ? size.macroblocks() * 2 / 5 : 8 * size.macroblocks());
}

std::int64_t divided_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

}  // namespace

CapLimits::CapLimits(const VideoFormat& format, const CodingTools& tools, int gop)
    : cap_(tools.cap.value()),
      skipped_bits_(stand_in_bits(format, tools, false)),
      flat_bits_(std::max(stand_in_bits(format, tools, true), skipped_bits_)) {
  const Rational rate = h264::busiest_rate(format);
  // A sixteenth of the buffer may be held back, and it starts nine tenths full.
  const std::int64_t least_bufsize = 1000 * divided_up(flat_bits_ * std::int64_t{10} / 9 * 16 / 15 + 2, 1000);
  // Timestamps are rounded, so a sixteenth of the inflow is not counted on either.
  const std::int64_t least_inflow =
      (skipped_bits_ + divided_up(flat_bits_ - skipped_bits_, gop)) * 16 / 15 + 2;
  const std::int64_t least_maxrate = 1000 * divided_up(divided_up(least_inflow * rate.num, rate.den), 1000);
  if (cap_.maxrate < least_maxrate || cap_.bufsize < least_bufsize) {
    throw UsageError(
        fmt::format("a cap of {} bits a second and a buffer of {} bits cannot hold even blank pictures of "
                    "{}x{} at {:.4g} "
                    "fps: the least is --maxrate {}k --bufsize {}k",
                    cap_.maxrate, cap_.bufsize, format.width, format.height, 1.0 * rate.num / rate.den,
                    least_maxrate / 1000, least_bufsize / 1000));
  }
  const std::int64_t inflow = cap_.maxrate * rate.den / rate.num;
  key_distance_ =
      static_cast<int>(divided_up(flat_bits_ - skipped_bits_, inflow - inflow / 16 - skipped_bits_));
}

int CapLimits::reserve(int inflow) const {
  // For a container that rounds times to a millisecond, and for frames that suddenly come closer.
  const std::int64_t cushion = std::min(
      std::max<std::int64_t>(cap_.maxrate / 1000, flat_bits_ + 2 * skipped_bits_), cap_.bufsize / 16);
  return static_cast<int>(std::max<std::int64_t>(flat_bits_ - (inflow - inflow / 16), cushion));
}

int frames_in_buffer(const VideoFormat& format, const Cap& cap) {
  const Rational rate = h264::busiest_rate(format);
  return static_cast<int>(std::min<std::int64_t>(cap.bufsize * rate.num / (cap.maxrate * rate.den), 1 << 16));
}

Settings fitted_to_buffer(const VideoFormat& format, Settings settings) {
  const auto cap = cap_of(settings, format);
  if (!cap) return settings;
  const Rational rate = format.frame_rate;
  if (const std::int64_t frame = settings.bitrate.value_or(0) * rate.den / rate.num;
      cap->bufsize < frame * 9 / 10)
    warn(fmt::format("--bitrate cannot be reached: --bufsize {} is less than the {} bits of one frame",
                     cap->bufsize, frame));
  if (settings.bframes) return settings;
  const auto frames = static_cast<unsigned>(std::max(frames_in_buffer(format, *cap), 1));
  settings.bframes = std::min(CodingTools(settings).bframes, static_cast<int>(std::bit_floor(frames)) - 1);
  return settings;
}

}  // namespace vpipe
