#pragma once

// The squared errors that the block search, the aligner and the public `Stages` are all built on. Their CPU
// twins are in src/cpu/block_errors.hpp.

#include "gpu/platform/byte_math.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {

VPIPE_DEVICE int add_squares(Word samples, int sum) {
  return simt::add_unsigned_products(samples, samples, sum);
}

/// Adds to `sums` the squared errors of an 8x8 `block` at `kCount`
/// positions, one below another. Each row of the reference is loaded and shifted once for all the positions
/// that cover it. That row starts `skew` samples, modulo 4, into the three words at `words_of_row(row)`.
template <int kCount, class WordsOfRow>
VPIPE_DEVICE void add_column_errors(const Word (&block)[8][2], WordsOfRow words_of_row, int skew,
                                    int (&sums)[kCount]) {
#pragma unroll
  for (int row = 0; row < 7 + kCount; ++row) {
    const Word* words = words_of_row(row);
    const Word left = simt::funnel_right(words[0], words[1], 8 * skew);
    const Word right = simt::funnel_right(words[1], words[2], 8 * skew);
#pragma unroll
    for (int i = maximum(row - 7, 0); i <= minimum(row, kCount - 1); ++i) {
      sums[i] = simt::add_squared_error(block[row - i][0], left,
                                        simt::add_squared_error(block[row - i][1], right, sums[i]));
    }
  }
}

/// A lane's part of a block's intra cost. That cost is the least squared error of three predictions: the
/// block's rounded mean, the row above it, and the column to its left.
class IntraErrors {
 public:
  /// Adds four samples, given the four in the row above the block and the one in the column to its left.
  VPIPE_DEVICE void add(Word own, Word above, int left) {
    sum_ = add_samples(own, sum_);
    squares_ = add_squares(own, squares_);
    from_above_ = simt::add_squared_error(own, above, from_above_);
    from_left_ = simt::add_squared_error(own, repeat(left), from_left_);
  }

  /// Warp-wide. `total(value)` adds up a value over the lanes that share the block of `samples` samples.
  template <class Total>
  VPIPE_DEVICE int least(Total total, int samples, bool has_above, bool has_left) const {
    const int sum = total(sum_);
    const int from_above = total(from_above_);
    const int from_left = total(from_left_);
    const int mean = (sum + samples / 2) / samples;
    int cost = total(squares_) - mean * (2 * sum - samples * mean);
    if (has_above) cost = minimum(cost, from_above);
    if (has_left) cost = minimum(cost, from_left);
    return cost;
  }

 private:
  int sum_ = 0;
  int squares_ = 0;
  int from_above_ = 0;
  int from_left_ = 0;
};

}  // namespace vpipe::gpu
