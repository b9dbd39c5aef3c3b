#pragma once

// Lines a macroblock up with another source picture, to quarter samples. Each half of the warp takes one
// picture, and each of its lanes a 4x4 block.

#include "h264/transform.cuh"
#include "look_ahead/frame_ring.hpp"

namespace vpipe::gpu {

/// The macroblock that holds luma sample (x, y), or the nearest.
constexpr int macroblock_at(const Geometry& size, int x, int y) {
  return clamp(y >> 4, 0, size.mb_height - 1) * size.mb_width + clamp(x >> 4, 0, size.mb_width - 1);
}

/// By the block search: how far, in samples, what is at (x, y) of frame `offset` moves to the one before or
/// after.
VPIPE_DEVICE Displacement step_in_time(const FrameRing& frames, int offset, int direction, int x, int y) {
  const Displacement back =
      frames.costs(direction < 0 ? offset : offset + 1)[macroblock_at(frames.size, x, y)].vector;
  return Displacement::of(-2 * direction * back.x, -2 * direction * back.y);
}

/// In samples: where what is at (x, y) lies in frame `offset`.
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
  MotionVector quadrant;  ///< This lane's.
  Block prediction;       ///< By that.
};

/// This struct is its shared memory.
struct Aligner {
  static constexpr int kReach = 3;
  static constexpr int kPositions = 2 * kReach + 1;
  static constexpr int kTaps = 6;
  // The margins of the window. The left one makes the search start at a word.
  static constexpr int kLeft = kReach + 4;
  static constexpr int kTop = kReach + 2;
  static constexpr int kRows = 16 + 2 * kTop;

  Word windows[2][kRows][9];  // Seven words are filled.
  int errors[2][4][kPositions][kPositions + 1];

  /// Warp-wide. It looks within two and a half samples of `centre`.
  VPIPE_DEVICE Alignment run(const Block& source, const Image& picture, const Site& site,
                             Displacement centre) {
    load(picture, 16 * site.x + centre.x, 16 * site.y + centre.y);
    measure(source);
    const auto& own = errors[half_warp()];
    const auto whole_error = [&](int x, int y) {
      return own[0][y][x] + own[1][y][x] + own[2][y][x] + own[3][y][x];
    };
    const Offset whole = fit(whole_error);
    // A quadrant with no texture of its own follows the rest.
    const Offset part =
        fit([&](int x, int y) { return own[lane_quadrant()][y][x] + (whole_error(x, y) >> 4); });
    const auto vector = [&](Offset offset) {
      return MotionVector::of(4 * centre.x + offset.x, 4 * centre.y + offset.y);
    };
    return {vector(whole), vector(part), predict(part)};
  }

 private:
  struct Offset {
    int x;
    int y;
  };

  VPIPE_DEVICE void load(const Image& picture, int x, int y) {
    simt::sync_warp();
    const ClampedColumns columns(picture, x - kLeft + 4 * (lane() % 8));
#pragma unroll
    for (int i = 0; i < kRows; i += 2) {
      const int row = i + lane() / 8 % 2;
      windows[half_warp()][row][lane() % 8] = columns.row(y - kTop + row);
    }
    simt::sync_warp();
  }

  /// A quadrant's four lanes share out the columns of vectors.
  VPIPE_DEVICE void measure(const Block& source) {
    Word samples[8][2];
#pragma unroll
    for (int i = 0; i < 16; ++i)
      samples[i / 2][i % 2] = shuffle(source.rows[i / 2 % 4], (lane() & ~3) + i / 8 * 2 + i % 2);
    const int quadrant = lane_quadrant();
#pragma unroll 1
    for (int column = lane() % 4; column <= kPositions; column += 4) {
      int sums[kPositions] = {};
#pragma unroll
      for (int row = 0; row < 7 + kPositions; ++row) {
        const Word* words = &windows[half_warp()][kTop - kReach + 8 * (quadrant / 2) + row]
                                    [1 + 2 * (quadrant % 2) + column / 4];
        const Word left = simt::funnel_right(words[0], words[1], 8 * column);
        const Word right = simt::funnel_right(words[1], words[2], 8 * column);
#pragma unroll
        for (int y = maximum(row - 7, 0); y <= minimum(row, kPositions - 1); ++y)
          sums[y] = simt::add_squared_error(samples[row - y][0], left,
                                            simt::add_squared_error(samples[row - y][1], right, sums[y]));
      }
#pragma unroll
      for (int y = 0; y < kPositions; ++y) errors[half_warp()][quadrant][y][column] = sums[y];
    }
    simt::sync_warp();
  }

  /// Four lanes find the least `cost(x, y)` for both from -2 to 2; of near equals, the shorter.
  template <class Cost>
  static VPIPE_DEVICE Offset least(Cost cost) {
    int best = 0;
#pragma unroll
    for (int i = 0; i < 25; i += 4) {
      const int index = minimum(i + lane() % 4, 24);
      const int x = index % 5 - 2;
      const int y = index / 5 - 2;
      best = maximum(best, INT32_MAX - ((cost(x, y) + absolute(x) + absolute(y)) << 5 | index));
    }
    const int index = (INT32_MAX - simt::group_max<4>(best)) & 31;
    return {index % 5 - 2, index / 5 - 2};
  }

  /// In quarter samples: the best whole one, and then the lowest point of a paraboloid through those round
  /// it.
  template <class Error>
  static VPIPE_DEVICE Offset fit(Error error) {
    const Offset at = least([&](int x, int y) { return error(kReach + x, kReach + y); });
    const auto e = [&](int x, int y) {
      return minimum(error(kReach + at.x + x, kReach + at.y + y), 1 << 22);
    };
    const int middle = e(0, 0);
    const Offset slope{8 * (e(1, 0) - e(-1, 0)), 8 * (e(0, 1) - e(0, -1))};
    const Offset bend{2 * (e(1, 0) + e(-1, 0) - 2 * middle), 2 * (e(0, 1) + e(0, -1) - 2 * middle)};
    const int twist = e(1, 1) + e(-1, -1) - e(1, -1) - e(-1, 1);
    const Offset fraction = least([&](int x, int y) {
      return maximum(middle + ((x * (slope.x + bend.x * x + twist * y) + y * (slope.y + bend.y * y)) >> 6),
                     0);
    });
    return {4 * at.x + fraction.x, 4 * at.y + fraction.y};
  }

  /// Lanczos, in 64ths: the first four of the six taps, or the last two.
  static VPIPE_DEVICE Word taps(int phase, bool first) {
    if (phase == 0) return first ? signed_bytes(0, 0, 64, 0) : 0;
    if (phase == 1) return first ? signed_bytes(2, -9, 57, 17) : signed_bytes(-4, 1, 0, 0);
    return first ? (phase == 2 ? signed_bytes(2, -9, 39, 39) : signed_bytes(1, -4, 17, 57))
                 : signed_bytes(-9, 2, 0, 0);
  }

  VPIPE_DEVICE Block predict(Offset offset) const {
    const int x = kLeft + 4 * block_column(lane() % 16) + (offset.x >> 2) - 2;
    const int y = kTop + 4 * block_row(lane() % 16) + (offset.y >> 2) - 2;
    const Word across[2] = {taps(offset.x & 3, true), taps(offset.x & 3, false)};
    const Word down[2] = {taps(offset.y & 3, true), taps(offset.y & 3, false)};
    int sums[4][4] = {};
#pragma unroll
    for (int row = 0; row < 3 + kTaps; ++row) {
      const Word* words = &windows[half_warp()][y + row][x >> 2];
      const Word line[3] = {simt::funnel_right(words[0], words[1], 8 * x),
                            simt::funnel_right(words[1], words[2], 8 * x), words[2] >> 8 * (x & 3)};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int filtered =
            simt::add_products(simt::funnel_right(line[0], line[1], 8 * i), across[0],
                               simt::add_products(simt::funnel_right(line[1], line[2], 8 * i), across[1], 0));
#pragma unroll
        for (int tap = maximum(row - 3, 0); tap <= minimum(row, kTaps - 1); ++tap)
          sums[row - tap][i] += static_cast<std::int8_t>(sample_of(down[tap / 4], tap % 4)) * filtered;
      }
    }
    Block block;
#pragma unroll
    for (int row = 0; row < 4; ++row)
      block.rows[row] = make_word([&](int i) { return clip_sample((sums[row][i] + 2048) >> 12); });
    return block;
  }
};

}  // namespace vpipe::gpu
