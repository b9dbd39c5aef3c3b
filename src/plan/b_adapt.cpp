#include "src/plan/b_adapt.hpp"

#include <array>
#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {
namespace {

/// A picture that more frames predict from is coded more finely, and so takes more bits for the same
/// residual.
std::int64_t weighted_cost(int cost, ShareQ8 weight, ShareQ8 slope, int span) {
  return std::int64_t{cost} * (weight + (slope * log2_in_256ths(span) >> 8));
}

/// The cost of the B pictures in the `span` that ends at `frames[last]`.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are layers.
std::int64_t cost_between(std::span<const BAdaptCosts> frames, int last, int span, int layers) {
  if (span < 2) return 0;
  // Only the middle picture was priced, and it stands for the others of the last layer.
  if (layers == 1) return (span - 1) * std::int64_t{frames[last].middle[span - 1] + kBPictureCost} * kBWeight;
  const int later = span - middle_of(span);
  return weighted_cost(frames[last].middle[span - 1] + kBPictureCost, kBWeight - kBWeightSlope, kBWeightSlope,
                       span) +
         cost_between(frames, last - later, middle_of(span), layers - 1) +
         cost_between(frames, last, later, layers - 1);
}

}  // namespace

int first_mini_gop_size(std::span<const BAdaptCosts> frames, int most, int layers) {
  // `least[i]` is the cost of the cheapest path from frame i to the end.
  std::array<std::int64_t, 2 * kMaxMiniGopSize + 1> least{};
  const auto count = static_cast<int>(frames.size());
  int best = 1;
  for (int first = count - 1; first >= 0; --first) {
    least.at(first) = INT64_MAX;
    for (int size = 1; size <= most && first + size <= count; ++size) {
      const int last = first + size - 1;
      const std::int64_t cost =
          weighted_cost(frames[last].last[size - 1] + kPPictureCost, 256, kPWeightSlope, size) +
          cost_between(frames, last, size, layers) + least.at(last + 1);
      if (cost > least.at(first)) continue;
      least.at(first) = cost;
      best = size;
    }
  }
  return best;
}

}  // namespace vpipe
