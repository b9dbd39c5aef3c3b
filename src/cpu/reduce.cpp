#include "src/cpu/stages.hpp"

namespace vpipe::cpu {
namespace {

template <class T, class RowSum>
std::uint64_t sum_squared_errors(const Plane& a, const Plane& b, int width, int height) {
  std::uint64_t total = 0;
  for (int y = 0; y < height; ++y) {
    const auto* first = reinterpret_cast<const T*>(a.row(y));
    const auto* second = reinterpret_cast<const T*>(b.row(y));
    RowSum row = 0;
    for (int x = 0; x < width; ++x) {
      const auto difference = static_cast<RowSum>(first[x] - second[x]);
      row += difference * difference;
    }
    total += row;
  }
  return total;
}

}  // namespace

CostSums sum_costs(std::span<const BlockCost> costs) {
  CostSums sums;
  for (const BlockCost& block : costs) sums = sums + CostSums::of(block);
  return sums;
}

std::uint64_t squared_error(const Plane& a, const Plane& b, int width, int height, int bit_depth) {
  // The widest 8-bit picture's worst row is under 2^31.
  return bit_depth > kBitDepth ? sum_squared_errors<DeepSample, std::uint64_t>(a, b, width, height)
                               : sum_squared_errors<Sample, std::uint32_t>(a, b, width, height);
}

}  // namespace vpipe::cpu
