#include "src/h264/stream_syntax.hpp"

#include "src/h264/slicing.hpp"
#include "src/plan/refresh_cycle.hpp"

namespace vpipe::h264 {
namespace {

/// An access unit delimiter, with its start code.
constexpr int kDelimiterBits = 48;
/// A slice's start code, the elements of its header that the GPU adds, and its end.
constexpr int kSliceBytes = 17;
// The rest of a slice header, once escaped. Only a header that may have weights or drop references is long.
constexpr int kShortHeaderBytes = 4;
constexpr int kLossyHeaderBytes = 9;
constexpr int kLongHeaderBytes = 31;
/// What CABAC's contexts take to adapt to a flat slice. The context of a skip starts out adapted.
constexpr int kAdaptationBytes = 24;
constexpr int kSkipRunBytes = 5;

}  // namespace

StreamSyntax::StreamSyntax(const VideoFormat& format, const Settings& settings, int frames_held)
    : size_(format.width, format.height),
      tools_(settings),
      level_(choose_level(format, tools_)),
      headers_(format, tools_),
      dpb_(tools_, frames_held) {}

/// What intra refresh adds to a picture of skips: a recovery point, and a flat band. In a P slice, a flat
/// macroblock takes 11 bits, or with CABAC under 4, as two bins of its type share a context and differ.
int StreamSyntax::refresh_bits(int slices) const {
  if (tools_.refresh_period == 0) return 0;
  const int rows = RefreshCycle(size_, tools_).most_intra_rows();
  const auto prefix = static_cast<int>(headers_.prefix({.starts_refresh = true}).size());
  const int starts = std::min(slices + 1, rows);  // A band that wraps round the picture's end starts twice.
  return 8 * (prefix + starts * (tools_.cabac ? kAdaptationBytes : kSkipRunBytes)) +
         rows * size_.mb_width * (tools_.cabac ? 4 : 11);
}

/// With CABAC, a bin takes at most 0.035 bits once its context has adapted, and zero bytes grow by half when
/// they are escaped. A skipped macroblock has one such bin and a cheaper one. A flat macroblock has seven
/// such bins and two cheaper ones.
FallbackBits StreamSyntax::fallback_bits() const {
  const int slices = Slicing(size_, tools_.slices).count;
  const int header_bytes = tools_.survives_loss() ? kLossyHeaderBytes : kShortHeaderBytes;
  const int skipped = refresh_bits(slices) +
                      8 * (kSliceBytes + (tools_.has_look_ahead ? kLongHeaderBytes : header_bytes)) * slices +
                      (tools_.cabac ? size_.macroblocks() / 14 : 0);
  const auto parameter_sets = static_cast<int>(headers_.prefix({}).size());
  const int flat =
      8 * (parameter_sets + (kSliceBytes + header_bytes + (tools_.cabac ? kAdaptationBytes : 0)) * slices) +
      (tools_.cabac ? size_.macroblocks() * 2 / 5 : 8 * size_.macroblocks());
  return {kDelimiterBits + skipped, kDelimiterBits + flat, kDelimiterBits};
}

int StreamSyntax::largest_picture(double seconds) const {
  return level_.largest_picture(size_.macroblocks(), seconds);
}

void StreamSyntax::append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) const {
  h264::append_sei(messages, out);
}

std::size_t StreamSyntax::sei_position(std::span<const std::uint8_t> packet) const {
  return first_slice_at(packet);
}

}  // namespace vpipe::h264
