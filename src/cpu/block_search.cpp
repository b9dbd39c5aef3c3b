// The twin of gpu/lookahead/search_blocks.cu.

#include <cstdlib>

#include "src/cpu/block_errors.hpp"
#include "src/cpu/stages.hpp"
#include "src/cpu/vectorised.hpp"

namespace vpipe::cpu {
namespace {

using SearchBlock = Patch<kSearchBlock>;

template <int kRadius>
void search_around(const SearchBlock& block, const Image& previous, int x0, int y0, Displacement centre,
                   Match& best) {
  const auto by_length = [](int x, int y) {
    return VectorPrice{static_cast<std::uint32_t>(kLengthPenalty * (std::abs(x) + std::abs(y)))};
  };
  search<kRadius>(block, visible(previous), x0, y0, centre, kRadius, by_length, best);
}

VPIPE_VECTORISED void search_coarse(const Image& current, const Image& previous,
                                    std::span<Displacement> coarse) {
  auto out = coarse.begin();
  for (int y = 0; y < current.height; y += kSearchBlock) {
    for (int x = 0; x < current.width; x += kSearchBlock) {
      Match best;
      search_around<kCoarseRadius>(SearchBlock(visible(current), x, y), previous, x, y, {}, best);
      *out++ = best.vector;
    }
  }
}

VPIPE_VECTORISED Match search_fine(const SearchBlock& block, const Image& previous, int mb_x, int mb_y,
                                   std::span<const Displacement> coarse) {
  const int columns = divide_up(previous.width, 2 * kSearchBlock);
  const int rows = divide_up(previous.height, 2 * kSearchBlock);
  Match best;
  for (int i = 0; i < kFineCentres; ++i) {
    const Displacement parent =
        i < 4 ? coarse[parent_block(mb_y, i >= 2, rows) * columns + parent_block(mb_x, i % 2 != 0, columns)]
              : Displacement{};
    search_around<kFineRadius>(block, previous, kSearchBlock * mb_x, kSearchBlock * mb_y,
                               Displacement::of(2 * parent.x, 2 * parent.y), best);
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
      const SearchBlock block(visible(current.half), x, y);
      const Match match = previous != nullptr
                              ? search_fine(block, previous->half, x / kSearchBlock, y / kSearchBlock, coarse)
                              : Match{};
      *out++ = {match.vector, match.error, intra_error(block, visible(current.half), x, y)};
    }
  }
}

}  // namespace vpipe::cpu
