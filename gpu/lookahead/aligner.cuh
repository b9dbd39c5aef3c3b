#pragma once

// Lines a macroblock up with another source picture, to quarter samples. Each half of the warp takes one
// picture, and each of its lanes a 4x4 block.

#include "gpu/warp/block_errors.cuh"
#include "gpu/warp/transform.cuh"
#include "src/lookahead/frame_ring.hpp"

namespace vpipe::gpu {

/// How many samples the content at (x, y) of frame `offset` moves on its way to the frame before or after,
/// according to the block search.
VPIPE_DEVICE Displacement step_in_time(const FrameRing& frames, int offset, int direction, int x, int y) {
  const Displacement back =
      frames.costs(direction < 0 ? offset : offset + 1)[macroblock_at(frames.size, x, y)].vector;
  return Displacement::of(-2 * direction * back.x, -2 * direction * back.y);
}

/// Adds up those steps, to say how far from (x, y) its content lies in frame `offset`.
VPIPE_DEVICE Displacement chain(const FrameRing& frames, int offset, int x, int y) {
  const int direction = offset < 0 ? -1 : 1;
  Displacement sum{};
  for (int at = 0; at != offset; at += direction) {
    const Displacement step = step_in_time(frames, at, direction, x + sum.x, y + sum.y);
    sum = Displacement::of(sum.x + step.x, sum.y + step.y);
  }
  return sum;
}

struct Alignment {
  MotionVector whole;
  MotionVector quadrant;  ///< The vector of this lane's quadrant.
  Block prediction;       ///< This lane's block, predicted with that vector.
};

/// It takes the squared errors at 7x7 whole-sample vectors, and estimates the fraction from their shape, so
/// it interpolates only the final prediction. This struct is its shared memory.
struct Aligner {
  static constexpr int kReach = 3;
  static constexpr int kPositions = 2 * kReach + 1;
  static constexpr int kTaps = 6;
  /// The window's margin round the macroblock. On the left it is widened to the start of a word.
  static constexpr int kMargin = kReach + 2;
  static constexpr int kRows = 16 + 2 * kMargin;

  // Each half of the warp has one of each. The padding, and a row's ninth word, stagger the banks.
  struct {
    Word rows[kRows][9];
    Word padding[6];
  } windows[2];
  struct {
    int parts[5][kPositions][kPositions + 1];  ///< The four quadrants, and then the whole.
    int padding[4];
  } errors[2];

  /// Warp-wide. It looks within two and a half samples of `centre`.
  VPIPE_DEVICE Alignment run(const Block& source, const Image& picture, const MbPosition& pos,
                             Displacement centre) {
    const int left = kMargin + ((centre.x - kMargin) & 3);
    load(picture, 16 * pos.x + centre.x - left, 16 * pos.y + centre.y - kMargin);
    measure(source, left);
    const Offset whole = fit(errors[half_warp()].parts[4]);
    const Offset part = fit(errors[half_warp()].parts[lane_quadrant()]);
    const auto vector = [&](Offset offset) {
      return MotionVector::of(4 * centre.x + offset.x, 4 * centre.y + offset.y);
    };
    return {vector(whole), vector(part), predict(part, left)};
  }

  /// The first four taps of a six-tap Lanczos filter, or its last two, in 64ths.
  static VPIPE_DEVICE Word taps(int phase, bool first) {
    if (phase == 0) return first ? signed_bytes(0, 0, 64, 0) : 0;
    if (phase == 1) return first ? signed_bytes(2, -9, 57, 17) : signed_bytes(-4, 1, 0, 0);
    return first ? (phase == 2 ? signed_bytes(2, -9, 39, 39) : signed_bytes(1, -4, 17, 57))
                 : signed_bytes(-9, 2, 0, 0);
  }

 private:
  struct Offset {
    int x;
    int y;
  };

  VPIPE_DEVICE void load(const Image& picture, int x, int y) {
    simt::sync_warp();
    const AlignedColumns columns(picture, x + 4 * (lane() % 8));
#pragma unroll
    for (int i = 0; i < kRows; i += 2) {
      const int row = i + lane() / 8 % 2;
      windows[half_warp()].rows[row][lane() % 8] = columns.row(y + row);
    }
    simt::sync_warp();
  }

  /// The squared errors of an 8x8 block at two columns of positions, which start at `x` and four samples
  /// further in the window's rows from `top`. An error is the energy on both sides, less twice their
  /// correlation.
  VPIPE_DEVICE void measure_columns(const Word (&samples)[8][2], int energy, int x, int top,
                                    int (&sums)[2][kPositions]) const {
    int correlations[2][kPositions] = {};
    int energies[3] = {};  // Of each column of words, in the rows so far.
#pragma unroll
    for (int row = 0; row < 7 + kPositions; ++row) {
      const Word* words = &windows[half_warp()].rows[top + row][x >> 2];
      Word line[3];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        if (row < kPositions) sums[i][row] = energy - energies[i] - energies[i + 1];
      }
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        line[i] = simt::funnel_right(words[i], words[i + 1], 8 * x);
        energies[i] = add_squares(line[i], energies[i]);
      }
#pragma unroll
      for (int i = 0; i < 2; ++i) {
#pragma unroll
        for (int y = maximum(row - 7, 0); y <= minimum(row, kPositions - 1); ++y) {
          const int left = simt::add_unsigned_products(samples[row - y][0], line[i], correlations[i][y]);
          correlations[i][y] = simt::add_unsigned_products(samples[row - y][1], line[i + 1], left);
        }
        if (row >= 7) sums[i][row - 7] += energies[i] + energies[i + 1] - 2 * correlations[i][row - 7];
      }
    }
  }

  /// A quadrant's four lanes share out the columns of vectors. The macroblock is `left` samples into the
  /// window.
  VPIPE_DEVICE void measure(const Block& source, int left) {
    Word samples[8][2];
#pragma unroll
    for (int i = 0; i < 16; ++i)
      samples[i / 2][i % 2] = shuffle(source.rows[i / 2 % 4], (lane() & ~3) + i / 8 * 2 + i % 2);
    int energy = 0;
#pragma unroll
    for (const Word row : source.rows) energy = add_squares(row, energy);
    const int quadrant = lane_quadrant();
    int sums[2][kPositions];
    measure_columns(samples, simt::group_sum<4>(energy), left - kReach + 8 * (quadrant % 2) + lane() % 4,
                    kMargin - kReach + 8 * (quadrant / 2), sums);
#pragma unroll
    for (int i = 0; i < 2 * kPositions; ++i) {
      const int y = i / 2;
      const int column = lane() % 4 + 4 * (i % 2);
      const int whole = simt::group_sum<16, 4>(sums[i % 2][y]);
      // A quadrant with no texture of its own follows the rest.
      errors[half_warp()].parts[quadrant][y][column] = sums[i % 2][y] + (whole >> 4);
      if (quadrant == 0) errors[half_warp()].parts[4][y][column] = whole;
    }
    simt::sync_warp();
  }

  /// Four lanes find the least `cost(x, y)` for x and y from -2 to 2, with a slight preference for short
  /// offsets. Each lane takes one column, and they share the fifth.
  template <class Cost>
  static VPIPE_DEVICE Offset least(Cost cost) {
    const auto key = [&](int x, int y) {
      return 64 * cost(x, y) + (64 * (absolute(x) + absolute(y)) + 8 * (y + 2) + x + 2);
    };
    const int own = lane() % 4 - 2;
    int best = minimum(key(2, own), key(2, 2));
#pragma unroll
    for (int y = -2; y <= 2; ++y) best = minimum(best, key(own, y));
    best = -simt::group_max<4>(-best);
    return {(best & 7) - 2, (best >> 3 & 7) - 2};
  }

  /// Finds the best whole-sample offset, and then the lowest point of a paraboloid through the errors round
  /// it. The result is in quarter samples.
  static VPIPE_DEVICE Offset fit(const int (&error)[kPositions][kPositions + 1]) {
    const Offset at = least([&](int x, int y) { return error[kReach + y][kReach + x]; });
    const auto e = [&](int x, int y) {
      return minimum(error[kReach + at.y + y][kReach + at.x + x], 1 << 22);
    };
    const int middle = e(0, 0);
    const Offset slope{8 * (e(1, 0) - e(-1, 0)), 8 * (e(0, 1) - e(0, -1))};
    const Offset bend{2 * (e(1, 0) + e(-1, 0) - 2 * middle), 2 * (e(0, 1) + e(0, -1) - 2 * middle)};
    const int twist = e(1, 1) + e(-1, -1) - e(1, -1) - e(-1, 1);
    const Offset fraction = least([&](int x, int y) {
      return maximum(middle + ((x * (slope.x + bend.x * x) + y * (slope.y + twist * x + bend.y * y)) >> 6),
                     0);
    });
    return {4 * at.x + fraction.x, 4 * at.y + fraction.y};
  }

  VPIPE_DEVICE Block predict(Offset offset, int left) const {
    const int x = left + 4 * block_column(lane() % 16) + (offset.x >> 2) - 2;
    const int y = kMargin + 4 * block_row(lane() % 16) + (offset.y >> 2) - 2;
    const Word across[2] = {taps(offset.x & 3, true), taps(offset.x & 3, false)};
    const Word down[2] = {taps(offset.y & 3, true), taps(offset.y & 3, false)};
    int sums[4][4];
#pragma unroll
    for (int row = 0; row < 3 + kTaps; ++row) {
      const Word* words = &windows[half_warp()].rows[y + row][x >> 2];
      const Word line[3] = {simt::funnel_right(words[0], words[1], 8 * x),
                            simt::funnel_right(words[1], words[2], 8 * x), words[2] >> 8 * (x & 3)};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        // The taps are shifted rather than the samples, since that is done once for all rows.
        int filtered = simt::add_products(line[0], across[0] << 8 * i, 0);
        filtered = simt::add_products(
            line[1], i == 0 ? across[1] : simt::funnel_right(across[0], across[1], 32 - 8 * i), filtered);
        if (i == 3) filtered = simt::add_products(line[2], across[1] >> 8, filtered);
#pragma unroll
        for (int tap = maximum(row - 3, 0); tap <= minimum(row, kTaps - 1); ++tap)
          sums[row - tap][i] = (tap == 0 ? 2048 : sums[row - tap][i]) +
                               static_cast<std::int8_t>(sample_of(down[tap / 4], tap % 4)) * filtered;
      }
    }
    Block block;
#pragma unroll
    for (int row = 0; row < 4; ++row)
      block.rows[row] = simt::pack_saturated(
          {sums[row][0] >> 12, sums[row][1] >> 12, sums[row][2] >> 12, sums[row][3] >> 12});
    return block;
  }
};

}  // namespace vpipe::gpu
