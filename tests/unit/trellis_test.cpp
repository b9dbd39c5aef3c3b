// The trellis must find the levels that trying them all finds.

#include "gpu/h264/transform/trellis.cuh"

#include <algorithm>
#include <bit>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"

namespace vpipe::gpu::h264 {
namespace {

using Values = std::vector<int>;

/// What `residual_block_cabac` takes for these levels (7.3.5.3.3 and 9.3.3.1.3), in 64ths of a bit.
int block_bits(const Values& levels, const BinPrices& prices, int category) {
  const LevelContexts contexts = LevelContexts::of(category);
  const auto size = static_cast<int>(levels.size());
  int last = size - 1;
  while (last >= 0 && levels[last] == 0) --last;
  int bits = 0;
  for (int i = 0; i <= std::min(last, size - 2); ++i) {
    bits += prices.of[contexts.significant + (size == 64 ? kSignificant8x8[i] : i)][levels[i] != 0 ? 1 : 0];
    if (levels[i] != 0) bits += prices.of[contexts.last + (size == 64 ? kLast8x8[i] : i)][i == last ? 1 : 0];
  }
  int ones = 0;
  int larger = 0;
  for (int i = last; i >= 0; --i) {
    const int rest = std::abs(levels[i]) - 1;
    if (rest < 0) continue;
    for (int bin = 0; bin <= std::min(rest, 13); ++bin) {
      const int first = larger > 0 ? 0 : std::min(4, 1 + ones);
      bits +=
          prices.of[contexts.magnitude + (bin == 0 ? first : 5 + std::min(4, larger))][bin < rest ? 1 : 0];
    }
    if (rest >= 14) bits += 64 * (2 * static_cast<int>(std::bit_width(rest - 13U)) - 1);
    bits += 64;
    ++(rest == 0 ? ones : larger);
  }
  return bits;
}

/// The least `cost` of all the ways to round each value to its nearest level, to one less, or to 0.
template <class Cost>
std::int64_t least_cost(const Values& values, Cost cost) {
  int ways = 1;
  for (const int value : values) ways *= std::abs(value) < 32 ? 1 : 3;
  std::int64_t least = INT64_MAX;
  for (int way = 0; way < ways; ++way) {
    Values levels(values.size());
    int rest = way;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int nearest = (std::abs(values[i]) + 32) / 64;
      if (nearest == 0) continue;
      levels[i] = (rest % 3 == 2 ? 0 : nearest - rest % 3) * (values[i] < 0 ? -1 : 1);
      rest /= 3;
    }
    least = std::min(least, cost(levels));
  }
  return least;
}

TEST_CASE("the trellis finds a block's cheapest levels") {
  const int seed = GENERATE(range(0, 300));
  CAPTURE(seed);
  test::Random random(seed);
  BinPrices prices{};
  for (auto& bins : prices.of) {
    for (auto& price : bins) price = random.between(8, 300);
  }
  const bool is_8x8 = seed % 2 == 0;
  const int category = is_8x8 ? LevelContexts::kLuma8x8 : LevelContexts::kLuma4x4;
  const int size = is_8x8 ? 64 : 16;
  Values values(size);
  for (int& value : values) value = random.between(-31, 31);
  for (int i = random.between(0, 7); i > 0; --i) {
    const int most = random.between(0, 5) == 0 ? 1020 : 200;
    values[random.between(0, size - 1)] = random.between(-most, most);
  }
  const Rounding rounding(random.between(8, 40), 256);
  const auto cost = [&](const Values& levels) {
    std::int64_t sum = std::int64_t{rounding.price(1) / 4} * block_bits(levels, prices, category);
    for (int i = 0; i < size; ++i) sum += 4L * (values[i] - 64 * levels[i]) * (values[i] - 64 * levels[i]);
    return sum;
  };

  Values levels = values;
  const RdCost rd = is_8x8 ? Trellis<64>(prices, category, rounding).quantise(levels.data(), size, 0)
                           : Trellis<16>(prices, category, rounding).quantise(levels.data(), size, 0);
  const std::int64_t least = least_cost(values, cost);
  CHECK(cost(levels) / 4 == least / 4);
  CHECK(rd.benefit == (cost(Values(size)) - least) / 4);
}

}  // namespace
}  // namespace vpipe::gpu::h264
