#pragma once

// The exhaustive search at quarter size, for a tile of blocks that share one window of the reference.
//
// A squared error is the block's energy, plus the energy under it in the reference, less twice their
// correlation. The first is the same for every vector, and the second serves all of the tile's blocks. The
// correlations are matrix products: 16 samples of a reference row, times a row of the block at 8 shifts.

#include "gpu/platform/byte_math.cuh"
#include "gpu/warp/block_errors.cuh"
#include "gpu/warp/warp.cuh"
#include "src/image/block_costs.hpp"

namespace vpipe::gpu {

/// This struct is a block's shared memory.
class CoarseSearch {
 public:
  static constexpr int kThreads = 256;
  static constexpr int kTile = 4;  ///< The blocks along each side of a tile.

  static constexpr int tile_columns(const Geometry& size) { return divide_up(size.mb_width, 2 * kTile); }
  static constexpr int tiles(const Geometry& size) {
    return tile_columns(size) * divide_up(size.mb_height, 2 * kTile);
  }

  /// Block-wide. Stores the best vector of each block of the tile. Of equal costs, it takes the first by row
  /// and column.
  VPIPE_DEVICE void run(const Geometry& size, int tile, const Image current, const Image reference,
                        Displacement* vectors) {
    const int left = kTile * (tile % tile_columns(size));
    const int top = kTile * (tile / tile_columns(size));
    load<kWindowWords>(window_, reference, kSearchBlock * left - kCoarseRadius,
                       kSearchBlock * top - kCoarseRadius);
    load<2 * kTile>(blocks_, current, kSearchBlock * left, kSearchBlock * top);
    simt::sync_block();
    sum_energies();
    simt::sync_block();
    const int columns = divide_up(size.mb_width, 2);
#pragma unroll 1
    for (int i = uniform_warp(); i < kTile * kTile; i += kThreads / 32) {
      const int x = i % kTile;
      const int y = i / kTile;
      if (left + x >= columns || 2 * (top + y) >= size.mb_height) continue;
      const Displacement best = search(kSearchBlock * x, kSearchBlock * y);
      if (lane() == 0) vectors[(top + y) * columns + left + x] = best;
    }
  }

 private:
  static constexpr int kPositions = 2 * kCoarseRadius + 1;
  static constexpr int kSide = kSearchBlock * kTile + 2 * kCoarseRadius;
  /// The last product of a row reads 8 samples more than its one vector needs.
  static constexpr int kWindowWords = kSide / 4 + 2;
  // A row of the first matrix takes a strip of the vectors, 8 wide and `kStripRows` high.
  static constexpr int kStripColumns = divide_up(kPositions, 8);
  static constexpr int kStripRows = 11;
  static constexpr int kStrips = kStripColumns * kPositions / kStripRows;
  static_assert(kPositions % kStripRows == 0 && kStrips <= 16);
  /// A key holds a cost above the row within a strip, so one minimum finds both.
  static constexpr int kRowBits = 4;
  static constexpr int kKeyScale = 1 << kRowBits;

  /// The place of a strip's first vector among the block's.
  struct Strip {
    int x;
    int y;

    explicit constexpr Strip(int number)
        : x(8 * (number % kStrips % kStripColumns)), y(kStripRows * (number % kStrips / kStripColumns)) {}
  };

  static constexpr int penalty(int position) {
    return kLengthPenalty * absolute(position - kCoarseRadius);
  }

  template <int kWords, int kRows, int kPitch>
  static VPIPE_DEVICE void load(Word (&rows)[kRows][kPitch], const Image& image, int left, int top) {
    constexpr int kStep = kThreads / kWords;
    const int column = simt::thread() % kWords;
    const int first = simt::thread() / kWords;
    if (first >= kStep) return;
    const AlignedColumns columns(image, left + 4 * column);
#pragma unroll
    for (int i = 0; i < kRows; i += kStep) {
      const Word word = columns.row(top + first + i);
      if (first + i < kRows) rows[first + i][column] = word;
    }
  }

  /// A thread slides down four columns of positions, for 8 rows of them.
  VPIPE_DEVICE void sum_energies() {
    constexpr int kRows = 8;
    const int word = simt::thread() % (kSide / 4);
    const int first = kRows * (simt::thread() / (kSide / 4));
    if (first > kSide - kSearchBlock) return;
    const int top = minimum(first, kSide - kSearchBlock + 1 - kRows);
    int sums[kRows + kSearchBlock][4] = {};  // Each is of all the rows before its own.
#pragma unroll
    for (int y = 0; y < kRows + kSearchBlock - 1; ++y) {
      const Word* words = &window_[top + y][word];
#pragma unroll
      for (int x = 0; x < 4; ++x) {
        const Word left = simt::funnel_right(words[0], words[1], 8 * x);
        const Word right = simt::funnel_right(words[1], words[2], 8 * x);
        sums[y + 1][x] = add_squares(left, add_squares(right, sums[y][x]));
      }
      const int row = y + 1 - kSearchBlock;
      if (row < 0 || top + row < first) continue;
      Words4 keys;
#pragma unroll
      for (int x = 0; x < 4; ++x) keys.word[x] = kKeyScale * (sums[y + 1][x] - sums[row][x]);
      *reinterpret_cast<Words4*>(&energies_[top + row][2 * word]) = keys;
    }
  }

  /// This lane's part of the second matrices. Each has two rows of the block at (x, y), and column n of it
  /// has them n samples to the right, among zeros.
  VPIPE_DEVICE void shift_block(int x, int y, Word (&shifted)[kSearchBlock / 2][2]) const {
    const int first = 4 * (lane() % 4) - lane() / 4;
    const Word selector = (0x3210 + 0x1111 * (first & 7)) & 0x7777;
    const Word inside =
        make_word([&](int i) { return first + i >= 0 && first + i < kSearchBlock ? 0xff : 0; });
#pragma unroll
    for (int i = 0; i < kSearchBlock; ++i)
      shifted[i / 2][i % 2] =
          simt::permute(blocks_[y + i][x / 4], blocks_[y + i][x / 4 + 1], selector) & inside;
  }

  /// Warp-wide. A lane gets the least key in two columns of each of its two `strips`, less their penalties
  /// for x.
  VPIPE_DEVICE void find_keys(int x, int y, const Strip (&strips)[2], int (&keys)[4]) const {
    Word shifted[kSearchBlock / 2][2];
    shift_block(x, y, shifted);
    const auto samples = [&](int i, int row) {
      return window_[y + strips[i].y + row][(x + strips[i].x) / 4 + lane() % 4];
    };
#pragma unroll
    for (int row = 0; row < kStripRows; ++row) {
      int products[4] = {};
#pragma unroll
      for (int k = 0; k < kSearchBlock; k += 2) {
        simt::add_matrix_product(
            {samples(0, row + k), samples(1, row + k), samples(0, row + k + 1), samples(1, row + k + 1)},
            shifted[k / 2], products);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Strip& strip = strips[i / 2];
        const int energy = energies_[y + strip.y + row][(x + strip.x) / 2 + lane() % 4].keys[i % 2];
        keys[i] =
            minimum(keys[i], energy - 2 * kKeyScale * products[i] + kKeyScale * penalty(strip.y + row) + row);
      }
    }
  }

  /// Warp-wide, for the block at (x, y) in the tile.
  VPIPE_DEVICE Displacement search(int x, int y) const {
    constexpr int kMostBlockEnergy = kSearchBlock * kSearchBlock * kMaxSample * kMaxSample;
    const Strip strips[2] = {Strip(lane() / 4), Strip(lane() / 4 + 8)};
    int keys[4] = {INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    find_keys(x, y, strips, keys);
    std::uint64_t best = UINT64_MAX;  // It holds a cost that is not negative, above a row and a column.
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int column = strips[i / 2].x + 2 * (lane() % 4) + i % 2;
      const int row = strips[i / 2].y + (keys[i] & (kKeyScale - 1));
      const std::uint64_t cost = (keys[i] >> kRowBits) + penalty(column) + kMostBlockEnergy;
      const std::uint64_t own = cost << 32 | static_cast<Word>(row << 8 | column);
      if (column < kPositions && own < best) best = own;
    }
    const Word least = simt::warp_min(best >> 32);
    const int place =
        static_cast<int>(simt::warp_min(best >> 32 == least ? static_cast<Word>(best) : UINT32_MAX));
    return Displacement::of((place & 0xff) - kCoarseRadius, (place >> 8) - kCoarseRadius);
  }

  struct alignas(8) EnergyPair {
    int keys[2];
  };

  /// The energy under a block at each position in the window, times `kKeyScale`.
  alignas(16) EnergyPair energies_[kSide - kSearchBlock + 1][kSide / 2];
  Word window_[kSide][kWindowWords + 1];  // The last word staggers the banks.
  alignas(8) Word blocks_[kSearchBlock * kTile][2 * kTile];
};

}  // namespace vpipe::gpu
