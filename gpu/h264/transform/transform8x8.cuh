#pragma once

// The 8x8 transform and its quantisation. Eight lanes take a block, a row each, so a warp takes four.

#include "gpu/h264/common/tables.cuh"
#include "gpu/h264/entropy/cavlc_block.cuh"
#include "gpu/h264/transform/transform4x4.cuh"
#include "gpu/h264/transform/trellis.cuh"

namespace vpipe::gpu::h264 {

struct alignas(8) Row8 {
  Word words[2];
};

/// A macroblock's luma in shared memory, between the lanes' two layouts.
struct LumaTile {
  Row8 rows[4][8];  ///< By quadrant.

  VPIPE_DEVICE Word& word(int block, int y) {
    return rows[block / 4][4 * (block >> 1 & 1) + y].words[block & 1];
  }
  VPIPE_DEVICE Row8& lane_row() { return rows[lane() / 8][lane() % 8]; }

  /// Stores the block of each luma lane.
  VPIPE_DEVICE void put(const Block& block) {
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      if (lane() < kLumaBlocks) word(lane(), y) = block.rows[y];
    }
  }

  VPIPE_DEVICE Block block(int index) {
    return {{word(index, 0), word(index, 1), word(index, 2), word(index, 3)}};
  }
};

/// Eight times the basis function of 8.5.13, at sample `x`.
constexpr int basis_8x8(int frequency, int x) {
  constexpr int kFirstHalves[8][4] = {{8, 8, 8, 8},   {12, 10, 6, 3},  {8, 4, -4, -8}, {10, -3, -12, -6},
                                      {8, -8, -8, 8}, {6, -12, 3, 10}, {4, -8, 8, -4}, {3, -6, 10, -12}};
  return x < 4 ? kFirstHalves[frequency][x] : (frequency % 2 == 0 ? 1 : -1) * kFirstHalves[frequency][7 - x];
}

/// One row or column of 8.5.13. Returns a value of 2^16 or more if one that is shifted does not fit 16 bits.
VPIPE_DEVICE Word inverse_pass_8x8(int (&d)[8]) {
  const int e[8] = {d[0] + d[4],        d[5] - d[3] - d[7] - (d[7] >> 1),
                    d[0] - d[4],        d[1] + d[7] - d[3] - (d[3] >> 1),
                    (d[2] >> 1) - d[6], d[7] - d[1] + d[5] + (d[5] >> 1),
                    d[2] + (d[6] >> 1), d[3] + d[5] + d[1] + (d[1] >> 1)};
  const int even[4] = {e[0] + e[6], e[2] + e[4], e[2] - e[4], e[0] - e[6]};
  const int odd[4] = {e[7] - (e[1] >> 2), (e[3] >> 2) - e[5], e[3] + (e[5] >> 2), e[1] + (e[7] >> 2)};
  Word range = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    range |= (d[i] + 0x8000) | (d[7 - i] + 0x8000) | (e[2 * i + 1] + 0x8000);
    d[i] = even[i] + odd[i];
    d[7 - i] = even[i] - odd[i];
    range |= (d[i] + 0x8000) | (d[7 - i] + 0x8000);
  }
  return range;
}

/// What a lane needs of a QP: its row's scales, or its column's.
struct Quantiser8x8 : Rounding {
  VPIPE_DEVICE Quantiser8x8(int qp, const Rounding& rounding)
      : Rounding(rounding),
        shift(qp / 6),
        row_scan(kScan8x8.rows[lane() % 8]),
        column_scan(kScan8x8.columns[lane() % 8]) {
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      multipliers[i] = kScales8x8.quant[qp % 6][scale_class_8x8(lane() % 8)][i];
      scales[i] = kScales8x8.level[qp % 6][scale_class_8x8(lane() % 8)][i] << shift;
    }
  }

  int shift;
  std::uint64_t row_scan;
  std::uint64_t column_scan;
  int multipliers[3];
  int scales[3];
};

/// Every call is warp-wide. This struct is its shared memory.
struct Transform8x8 {
  int exchange[4][72];                     // Rows of nine: the last staggers the banks.
  alignas(16) std::int16_t levels[4][64];  ///< In scan order.

  /// All of a block's lanes return the same cost. The block has no levels unless they gain more than
  /// `overhead`, which counts against the benefit. With `prices`, a trellis chooses them.
  VPIPE_DEVICE RdCost quantise(const Row8& source, const Row8& prediction, const Quantiser8x8& quantiser,
                               int overhead, const BinPrices* prices = nullptr) {
    int values[8];
    forward(source, prediction, values);
    int* own = exchange[lane() / 8];
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int magnitude =
          absolute(values[i]) * quantiser.multipliers[scale_class_8x8(i)] >> (13 + quantiser.shift);
      const int position = static_cast<int>(quantiser.column_scan >> 8 * i & 63);
      own[position + position / 8] = values[i] < 0 ? -magnitude : magnitude;
    }
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = own[9 * (lane() % 8) + i];
    const RdCost rd = prices != nullptr ? run_trellis(values, quantiser, overhead, *prices)
                                        : round(values, quantiser, overhead);
    Words4 pairs;
#pragma unroll
    for (int i = 0; i < 4; ++i) pairs.word[i] = simt::permute(values[2 * i], values[2 * i + 1], 0x5410);
    reinterpret_cast<Words4*>(levels)[lane()] = pairs;
    simt::sync_warp();
    return rd;
  }

  /// Sets `unsendable` if the block would overflow a decoder that keeps to 16 bits, or has a level that CAVLC
  /// cannot carry.
  VPIPE_DEVICE Row8 reconstruct(const Row8& prediction, const Quantiser8x8& quantiser, bool& unsendable) {
    int d[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int level = levels[lane() / 8][quantiser.row_scan >> 8 * i & 63];
      unsendable |= absolute(level) > kMaxLevel;
      d[i] = (level * quantiser.scales[scale_class_8x8(i)] + 2) >> 2;  // 8.5.13
    }
    if (lane() % 8 == 0) d[0] += 32;  // Rounds all 64 results.
    Word range = inverse_pass_8x8(d);
    transpose(d);
    range |= inverse_pass_8x8(d);
    transpose(d);
    unsendable |= range > 0xffff;
    Row8 row;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      row.words[half] = add_residual(prediction.words[half], [&](int x) { return d[4 * half + x]; });
    return row;
  }

 private:
  VPIPE_DEVICE void transpose(int (&values)[8]) {
    int* own = exchange[lane() / 8];
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) own[9 * (lane() % 8) + i] = values[i];
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = own[9 * i + lane() % 8];
  }

  /// Leaves each lane a column of coefficients.
  VPIPE_DEVICE void forward(const Row8& source, const Row8& prediction, int (&out)[8]) {
    int column[8] = {};
    for_each_index<16>([&](auto index) {
      constexpr int kFrequency = decltype(index)::value / 2;
      constexpr int kHalf = decltype(index)::value % 2;
      constexpr Word kPlus = weights(kFrequency, 4 * kHalf, 1);
      constexpr Word kMinus = weights(kFrequency, 4 * kHalf, -1);
      column[kFrequency] =
          simt::add_products(prediction.words[kHalf], kMinus,
                             simt::add_products(source.words[kHalf], kPlus, column[kFrequency]));
    });
    transpose(column);
    for_each_index<32>([&](auto index) {
      constexpr int kFrequency = decltype(index)::value / 4;
      constexpr int kY = decltype(index)::value % 4;
      constexpr int kWeight = basis_8x8(kFrequency, kY);
      const int folded = kFrequency % 2 == 0 ? column[kY] + column[7 - kY] : column[kY] - column[7 - kY];
      out[kFrequency] = (kY == 0 ? 0 : out[kFrequency]) + kWeight * folded;
    });
  }

  static constexpr Word weights(int frequency, int x, int sign) {
    return signed_bytes(sign * basis_8x8(frequency, x), sign * basis_8x8(frequency, x + 1),
                        sign * basis_8x8(frequency, x + 2), sign * basis_8x8(frequency, x + 3));
  }

  /// Does what `round` does, in the first of the block's lanes.
  VPIPE_DEVICE RdCost run_trellis(int (&values)[8], const Rounding& rounding, int overhead,
                                  const BinPrices& prices) {
    int* block = exchange[lane() / 8];
    int* own = block + 8 * (lane() % 8);
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) own[i] = values[i];
    simt::sync_warp();
    RdCost rd{};
    if (own == block)
      rd = Trellis<64>(prices, LevelContexts::kLuma8x8, rounding).quantise(block, 64, overhead);
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = own[i];
    return shuffle(rd, lane() & ~7);
  }

  /// Rounds eight signed magnitudes in scan order to their levels. The block ends where that gains most.
  static VPIPE_DEVICE RdCost round(int (&values)[8], const Rounding& rounding, int overhead) {
    const int part = lane() % 8;
    const Rates rates = rates_8x8(part);
    RdCost own{};
    int benefit = 0;
    int best = -kMaxCost;
    int kept = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const Rounding::Rounded rounded = rounding.round(absolute(values[i]), rates);
      own.uncoded += Rounding::capped_square(absolute(values[i]));
      own.bits_q2 += rounded.bits_q2;
      benefit += rounded.benefit;
      values[i] = values[i] < 0 ? -rounded.level : rounded.level;
      kept = benefit > best ? i + 1 : kept;
      best = maximum(best, benefit);
    }
    const int before = simt::group_inclusive_sum<8>(benefit) - benefit;
    const int key = simt::group_max<8>(8 * (before + best - overhead) + 7 - part);
    const int last = key < 8 ? -1 : 7 - key % 8;
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = part < last || (part == last && i < kept) ? values[i] : 0;
    return {simt::group_sum<8>(own.uncoded), maximum(key >> 3, 0),
            simt::group_sum<8>(part <= last ? own.bits_q2 : 0)};
  }
};

}  // namespace vpipe::gpu::h264
