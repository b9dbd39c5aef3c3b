#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "src/cpu/stages.hpp"

namespace vpipe::cpu {
namespace {

/// A square of samples; those outside the image repeat its edge.
template <int kSide>
struct Patch {
  std::array<std::array<std::int16_t, kSide>, kSide> rows{};

  Patch(const Image& image, int x0, int y0) {
    for (int y = 0; y < kSide; ++y) {
      const Sample* row = image.at(0, std::clamp(y0 + y, 0, image.height - 1));
      for (int x = 0; x < kSide; ++x) rows[y][x] = row[std::clamp(x0 + x, 0, image.width - 1)];
    }
  }
};

using Block = Patch<kSearchBlock>;

struct Match {
  Displacement vector{};
  std::uint32_t error = 0;
  std::uint32_t cost = kNoReference;
};

template <class Predict>
std::uint32_t error_against(const Block& block, Predict predict) {
  int sum = 0;
  for (int y = 0; y < kSearchBlock; ++y) {
    for (int x = 0; x < kSearchBlock; ++x) {
      const auto difference = static_cast<std::int16_t>(block.rows[y][x] - predict(x, y));
      sum += difference * difference;
    }
  }
  return sum;
}

/// Tries every vector within `kRadius` of `centre` in raster order; the first of equals stays in `best`.
template <int kRadius>
void search(const Block& block, const Image& previous, int x0, int y0, Displacement centre, Match& best) {
  const Patch<kSearchBlock + 2 * kRadius> window(previous, x0 + centre.x - kRadius, y0 + centre.y - kRadius);
  for (int j = 0; j <= 2 * kRadius; ++j) {
    for (int i = 0; i <= 2 * kRadius; ++i) {
      const Displacement vector{static_cast<std::int16_t>(centre.x + i - kRadius),
                                static_cast<std::int16_t>(centre.y + j - kRadius)};
      const std::uint32_t penalty = kLengthPenalty * (std::abs(vector.x) + std::abs(vector.y));
      if (penalty >= best.cost) continue;
      const std::uint32_t error =
          error_against(block, [&](int x, int y) { return window.rows[j + y][i + x]; });
      if (error + penalty < best.cost) best = {vector, error, error + penalty};
    }
  }
}

std::uint32_t intra_cost(const Block& block, const Image& image, int x0, int y0) {
  int sum = 0;
  for (const auto& row : block.rows) sum = std::accumulate(row.begin(), row.end(), sum);
  std::uint32_t cost = error_against(block, [&](int, int) { return (sum + 32) / 64; });
  if (y0 > 0)
    cost = std::min(cost, error_against(block, [&](int x, int) { return *image.at(x0 + x, y0 - 1); }));
  if (x0 > 0)
    cost = std::min(cost, error_against(block, [&](int, int y) { return *image.at(x0 - 1, y0 + y); }));
  return cost;
}

void search_coarse(const Image& current, const Image& previous, std::span<Displacement> coarse) {
  auto out = coarse.begin();
  for (int y = 0; y < current.height; y += kSearchBlock) {
    for (int x = 0; x < current.width; x += kSearchBlock) {
      Match best;
      search<kCoarseRadius>(Block(current, x, y), previous, x, y, {}, best);
      *out++ = best.vector;
    }
  }
}

Match search_fine(const Block& block, const Image& previous, int mb_x, int mb_y,
                  std::span<const Displacement> coarse) {
  const int columns = divide_up(previous.width, 2 * kSearchBlock);
  const int rows = divide_up(previous.height, 2 * kSearchBlock);
  Match best;
  for (int i = 0; i < kFineCentres; ++i) {
    const Displacement parent =
        i < 4 ? coarse[parent_block(mb_y, i >= 2, rows) * columns + parent_block(mb_x, i % 2 != 0, columns)]
              : Displacement{};
    const Displacement centre{static_cast<std::int16_t>(2 * parent.x),
                              static_cast<std::int16_t>(2 * parent.y)};
    search<kFineRadius>(block, previous, kSearchBlock * mb_x, kSearchBlock * mb_y, centre, best);
  }
  return best;
}

}  // namespace

void search_blocks(const Pyramid& current, const Pyramid* previous, std::span<Displacement> coarse,
                   std::span<BlockCost> costs) {
  if (previous != nullptr) search_coarse(current.quarter, previous->quarter, coarse);
  auto out = costs.begin();
  for (int y = 0; y < current.half.height; y += kSearchBlock) {
    for (int x = 0; x < current.half.width; x += kSearchBlock) {
      const Block block(current.half, x, y);
      const Match match = previous != nullptr
                              ? search_fine(block, previous->half, x / kSearchBlock, y / kSearchBlock, coarse)
                              : Match{{}, kNoReference};
      *out++ = {match.vector, match.error, intra_cost(block, current.half, x, y)};
    }
  }
}

}  // namespace vpipe::cpu
