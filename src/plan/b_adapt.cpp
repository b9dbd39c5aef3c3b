#include "src/plan/b_adapt.hpp"

#include <array>
#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {
namespace {

/// A picture that more frames predict from is coded more finely, and so takes more bits for the same
/// residual.
std::int64_t anchor_cost(int cost, int span, bool is_last) {
  const ShareQ8 weight =
      256 + std::max(span - 8, 0) * kLongSpanWeight + (is_last ? (span - 4) * kLastAnchorWeight : 0);
  const int doublings_q8 = log2_in_256ths(span) - log2_in_256ths(4);
  return std::int64_t{cost + kPPictureCost} * (weight + (weight * kPWeightSlope * doublings_q8 >> 16));
}

/// The cost of the B pictures in the `span` that ends at `frames[last]`.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are layers.
std::int64_t cost_between(std::span<const BAdaptCosts> frames, int last, int span, int layers) {
  if (span < 2) return 0;
  const std::int64_t middle = frames[last].middle[span - 1] + kBPictureCost;
  // Only the middle picture was priced, and it stands for the others of the last layer.
  if (layers == 1) return (span - 1) * middle;
  const int later = span - middle_of(span);
  return middle + cost_between(frames, last - later, middle_of(span), layers - 1) +
         cost_between(frames, last, later, layers - 1);
}

}  // namespace

int first_mini_gop_size(std::span<const BAdaptCosts> frames, int most, int layers, bool ends_gop) {
  // `least[i]` is the cost of the cheapest path from frame i to the end.
  std::array<std::int64_t, 2 * kMaxMiniGopSize + 1> least{};
  const auto count = static_cast<int>(frames.size());
  int best = 1;
  for (int first = count - 1; first >= 0; --first) {
    least.at(first) = INT64_MAX;
    for (int size = 1; size <= most && first + size <= count; ++size) {
      const int last = first + size - 1;
      const std::int64_t cost =
          anchor_cost(frames[last].last[size - 1], size, ends_gop && last + 1 == count) +
          kBWeight * cost_between(frames, last, size, layers) + least.at(last + 1);
      if (cost > least.at(first)) continue;
      least.at(first) = cost;
      best = size;
    }
  }
  return best;
}

}  // namespace vpipe
