#pragma once

#include "gpu/h264/motion/candidates.cuh"

namespace vpipe::gpu::h264 {

/// The vectors from which the sub-sample search starts, for the whole macroblock and for this lane's
/// quadrant.
struct Starts {
  MotionVector whole;
  MotionVector quadrant;
};

/// An exhaustive search by squared error over 8 by 8 whole-sample vectors, two to a lane. This struct is its
/// shared memory.
struct IntegerSearch {
  static constexpr int kReach = 4;
  static constexpr int kSide = 16 + 2 * kReach;

  Words4 source[16];
  Word window[kSide][kSide / 4 + 1];  // The last column only staggers the banks.

  VPIPE_DEVICE void load(const Block& own, const Image& reference, int x, int y) {
    simt::sync_warp();  // The other list's window has been read.
    const int block = lane() % 16;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (half_warp() == 0) source[4 * block_row(block) + i].word[block_column(block)] = own.rows[i];
    }
    const int column = minimum(lane() % 8, kSide / 4);
    const ClampedColumns columns(reference, x + 4 * column);
#pragma unroll
    for (int i = 0; i < kSide; i += 4) {
      const Word word = columns.row(y + i + lane() / 8);
      if (column < kSide / 4) window[i + lane() / 8][column] = word;
    }
    simt::sync_warp();
  }

  VPIPE_DEVICE void add_errors(int column, int row, int (&errors)[4]) const {
#pragma unroll
    for (int y = 0; y < 16; ++y) {
      const Words4 samples = source[y];
      const Word* words = &window[row + y][column / 4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        int& error = errors[y / 8 * 2 + i / 2];
        error = simt::add_squared_error(samples.word[i],
                                        simt::funnel_right(words[i], words[i + 1], 8 * column), error);
      }
    }
  }

  template <int kLists>
  VPIPE_DEVICE Starts run(const Matcher<kLists>& matcher, const ReferencePicture& reference,
                          const MbPosition& pos, MotionVector centre, MotionVector predicted) {
    const int left = ((centre.x() + 2) >> 2) - kReach;
    const int top = ((centre.y() + 2) >> 2) - kReach;
    load(matcher.source, reference.luma_with_margin(), ReferencePicture::kMargin + 16 * pos.x + left,
         ReferencePicture::kMargin + 16 * pos.y + top);
    const auto vector_at = [&](int position) {
      return matcher.legal(4 * (left + position % 8), 4 * (top + position / 8));
    };
    // A key packs a cost above a position. There are four for the quadrants, and one for the whole.
    std::uint32_t keys[5] = {~0U, ~0U, ~0U, ~0U, ~0U};
#pragma unroll 1
    for (int position = lane(); position < 64; position += 32) {
      int errors[4] = {};
      add_errors(position % 8, position / 8, errors);
      const int price = matcher.model.price(vector_bits_q2(vector_at(position), predicted)) >> 4;
#pragma unroll
      for (int i = 0; i < 5; ++i) {
        keys[i] = std::min(
            keys[i], static_cast<std::uint32_t>(sum_of(errors, i < 4 ? 1 << i : 15) + price) << 6 | position);
      }
    }
    std::uint32_t own = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t best = simt::warp_min(keys[i]);
      if (i == lane_quadrant()) own = best;
    }
    return {vector_at(simt::warp_min(keys[4]) & 63), vector_at(own & 63)};
  }
};

}  // namespace vpipe::gpu::h264
