#pragma once

// The 4x4 and 8x8 transforms, spread over many lanes so that one block takes little time.

#include "gpu/h264/transform/transform8x8.cuh"

namespace vpipe::gpu::h264 {

/// What a lane needs to turn four samples of a row into four coefficients that follow each other in scan
/// order.
template <int kSide>
struct alignas(16) LaneBasis {
  static constexpr int kWords = kSide / 4;

  Word across[4][kWords];  ///< For four frequencies of its row, the weights of its own word and of the other.
  Word down[4][kWords];    ///< For each coefficient, the weights of a column.
  int raster[4];
  int column[4];
};

template <int kSide>
struct LaneBases {
  LaneBasis<kSide> lanes[kSide * kSide / 4];
};

template <int kSide>
constexpr LaneBases<kSide> all_lane_bases() {
  constexpr int kWords = kSide / 4;
  const auto weights = [](int frequency, int word) {
    const auto at = [&](int x) { return basis_8x8(frequency, 4 * word + x); };
    return kSide == 4 ? basis(frequency, 1) : signed_bytes(at(0), at(1), at(2), at(3));
  };
  LaneBases<kSide> table{};
  for (int raster = 0; raster < kSide * kSide; ++raster) {
    const int position = kSide == 4
                             ? scan_position(raster)
                             : static_cast<int>(zigzag_8x8().rows[raster / 8] >> 8 * (raster % 8) & 63);
    table.lanes[position / 4].raster[position % 4] = raster;
    table.lanes[position / 4].column[position % 4] = raster % kSide;
    for (int word = 0; word < kWords; ++word) {
      table.lanes[position / 4].down[position % 4][word] = weights(raster / kSide, word);
      table.lanes[raster / 4].across[raster % 4][word] =
          weights(raster % kSide, (raster / 4 + word) % kWords);
    }
  }
  return table;
}

VPIPE_TABLE LaneBases<4> kLaneBases4x4 = all_lane_bases<4>();
VPIPE_TABLE LaneBases<8> kLaneBases8x8 = all_lane_bases<8>();

/// Every call is warp-wide. This struct is its shared memory.
template <int kSide>
struct SpreadTransform {
  static constexpr int kWords = kSide / 4;
  static constexpr int kLanes = kSide * kWords;  ///< The lanes that share a forward transform.
  static constexpr int kTeam = 4 * kSide;        ///< The lanes that share an inverse transform.

  struct alignas(2 * kSide) Column {
    std::int16_t values[kSide];
  };
  struct alignas(16) Line {
    int values[kSide];
  };

  Column columns[32 / kLanes][kSide];
  Line scaled[32 / kTeam][kSide];
  Line halfway[32 / kTeam][kSide];

  static VPIPE_DEVICE LaneBasis<kSide> lane_basis() {
    if constexpr (kSide == 4) {
      return kLaneBases4x4.lanes[lane() % kLanes];
    } else {
      return kLaneBases8x8.lanes[lane() % kLanes];
    }
  }

  /// `source` has this lane's word, and then the other of its row.
  VPIPE_DEVICE void forward(const Word (&source)[kWords], Word prediction, const LaneBasis<kSide>& basis,
                            int (&out)[4]) {
    Column* own = columns[lane() / kLanes];
    across(source, prediction, basis, own);
    simt::sync_warp();
#pragma unroll
    for (int i = 0; i < 4; ++i) out[i] = down(own[basis.column[i]], basis.down[i]);
  }

  /// A scaled coefficient for this lane's team.
  VPIPE_DEVICE int& input(int raster) {
    return reinterpret_cast<int*>(scaled[lane() / kTeam])[raster];
  }

  /// The place of the residual `i` that `inverse` gives this lane.
  static VPIPE_DEVICE int x() {
    return lane() % kTeam / 4;
  }
  static VPIPE_DEVICE int y(int i) {
    return i == 0 ? lane() % 4 : 7 - lane() % 4;
  }

  /// Gives 64 times the residual. Returns a value of 2^16 or more if a decoder that keeps to 16 bits would
  /// overflow.
  VPIPE_DEVICE Word inverse(int (&out)[kWords]) {
    const int team = lane() / kTeam;
    const Word range = inverse_pass(scaled[team][x()], out);
#pragma unroll
    for (int i = 0; i < kWords; ++i) halfway[team][y(i)].values[x()] = out[i];
    simt::sync_warp();
    return range | inverse_pass(halfway[team][x()], out);
  }

 private:
  static VPIPE_DEVICE void across(const Word (&source)[kWords], Word prediction,
                                  const LaneBasis<kSide>& basis, Column* out) {
    const Word other = kSide == 8 ? simt::shuffle_xor(static_cast<int>(prediction), 1) : 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      int plus = 0;
      int minus = 0;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        plus = simt::add_products(source[word], basis.across[i][word], plus);
        minus = simt::add_products(word == 0 ? prediction : other, basis.across[i][word], minus);
      }
      out[4 * (lane() % kWords) + i].values[lane() % kLanes / kWords] =
          static_cast<std::int16_t>(plus - minus);
    }
  }

  static VPIPE_DEVICE int down(const Column column, const Word (&weights)[kWords]) {
    const auto pairs = bit_cast<WordsOf<Column>>(column);
    int sum = 0;
#pragma unroll
    for (int i = 0; i < kWords; ++i)
      sum = simt::add_wide_products(pairs.word[2 * i], pairs.word[2 * i + 1], weights[i], sum);
    return sum;
  }

  /// Results `y(i)` of one row or column of 8.5.12.2 or 8.5.13. The even half of the larger is the smaller.
  static VPIPE_DEVICE Word inverse_pass(const Line line, int (&out)[kWords]) {
    const auto& d = line.values;
    const int place = lane() % 4;
    const int inner = (place ^ place >> 1) & 1;
    const int even = d[0] + (1 - 2 * inner) * d[2 * kWords] + (1 - (place & 2)) * (d[kWords] >> inner) +
                     (1 - 2 * (place & 1)) * (d[3 * kWords] >> (1 - inner));
    if constexpr (kSide == 4) {
      out[0] = even;
      return even + 0x8000;
    } else {
      const int p = inner != 0 ? d[1] + d[7] - d[3] - (d[3] >> 1) : d[5] - d[3] - d[7] - (d[7] >> 1);
      const int q = inner != 0 ? d[7] - d[1] + d[5] + (d[5] >> 1) : d[3] + d[5] + d[1] + (d[1] >> 1);
      const int odd =
          (place == 0 ? -1 : 1) * (p >> (2 - (place & 2))) + (place == 1 ? -1 : 1) * (q >> (place & 2));
      out[0] = even + odd;
      out[1] = even - odd;
      return (p + 0x8000) | (q + 0x8000) | (out[0] + 0x8000) | (out[1] + 0x8000);
    }
  }
};

}  // namespace vpipe::gpu::h264
