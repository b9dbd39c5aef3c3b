#include "src/cpu/stages.hpp"

namespace vpipe::cpu {

CostSums sum_costs(std::span<const BlockCost> costs) {
  CostSums sums;
  for (const BlockCost& block : costs) sums = sums + CostSums::of(block);
  return sums;
}

std::uint64_t squared_error(const Plane& a, const Plane& b, int width, int height) {
  std::uint64_t total = 0;
  for (int y = 0; y < height; ++y) {
    std::uint32_t row = 0;  // The widest picture's worst row is under 2^31.
    for (int x = 0; x < width; ++x) {
      const int difference = a.row(y)[x] - b.row(y)[x];
      row += difference * difference;
    }
    total += row;
  }
  return total;
}

}  // namespace vpipe::cpu
