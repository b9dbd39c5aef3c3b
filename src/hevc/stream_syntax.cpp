#include "src/hevc/stream_syntax.hpp"

#include <algorithm>

#include "src/image/geometry.hpp"

namespace vpipe::hevc {
namespace {

/// An access unit delimiter, with its start code.
constexpr int kDelimiterBits = 56;

/// A slice's start code, its header and its end, once they are escaped. Each picture that it keeps for
/// recovery adds to that.
constexpr int kSliceBytes = 24;
constexpr int kWeightBytes = 18;

/// The parameter sets count as at least this, so that the least VBV does not change with the B-frames that it
/// allows.
constexpr int kParameterSetBytes = 96;

/// What CABAC's contexts take to adapt to a slice of skips, and to a flat one.
constexpr int kSkipAdaptationBytes = 12;
constexpr int kFlatAdaptationBytes = 24;

/// The long-term reference is a short-term one to HEVC, and two POCs may differ by less than 2^15 (8.3.1).
constexpr int kOldestReference = 32'000;

}  // namespace

StreamSyntax::StreamSyntax(const VideoFormat& format, const Settings& settings, int frames_held)
    : format_(format),
      tools_(settings),
      level_(choose_level(format, tools_)),
      headers_(format, tools_),
      dpb_(tools_, frames_held) {}

void StreamSyntax::choose_references(PicturePlan& plan) {
  if (plan.long_term.lists && plan.frame - dpb_.oldest() > kOldestReference) plan.long_term.lists = false;
  dpb_.choose_references(plan);
}

/// A bin takes at most 0.035 bits once its context has adapted, and zero bytes grow by half when they are
/// escaped. A skipped coding unit has five such bins, and a flat one has eight and up to two bypass bins. The
/// last row and column may have one for each macroblock.
FallbackBits StreamSyntax::fallback_bits() const {
  const Geometry size(format_.width, format_.height);
  const int edge_units = size.mb_width + size.mb_height;
  const int header_bytes =
      kSliceBytes + tools_.recovery_frames + (tools_.weighted_prediction ? kWeightBytes : 0);
  const int skipped =
      8 * (header_bytes + kSkipAdaptationBytes) + (size.macroblocks() / 16 + 2 * edge_units) / 3;
  const auto sets = static_cast<int>(headers_.parameter_sets().size());
  const int prefix = static_cast<int>(headers_.prefix({}).size()) + std::max(kParameterSetBytes - sets, 0);
  const int flat =
      8 * (prefix + header_bytes + kFlatAdaptationBytes) + 3 * (size.quarter_blocks() + edge_units);
  return {kDelimiterBits + skipped, kDelimiterBits + flat, kDelimiterBits};
}

void StreamSyntax::append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) const {
  hevc::append_sei(messages, out);
}

std::size_t StreamSyntax::sei_position(std::span<const std::uint8_t> packet) const {
  return first_slice_at(packet);
}

}  // namespace vpipe::hevc
