#pragma once

// Rate-distortion optimised quantisation (RDOQ) of 4x4 blocks, a block to a lane. The quick form is greedy,
// and has fixed rates in place of the entropy coder's states.

#include "gpu/h264/common/tables.cuh"
#include "gpu/h264/transform/transform4x4.cuh"
#include "gpu/h264/transform/trellis.cuh"

namespace vpipe::gpu::h264 {

class Quantiser : public Rounding {
 public:
  VPIPE_DEVICE Quantiser(int qp, const Rounding& rounding) : Rounding(rounding), shift_(9 + qp / 6) {
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      multipliers_[i] = kQuantScale[qp % 6][i];
      scales_[i] = kLevelScale[qp % 6][i] << qp / 6;
    }
  }

  /// Rounds each coefficient to its cheaper neighbour, then ends the block where that gains most.
  VPIPE_DEVICE RdCost quantise(const Coefficients& w, Coefficients& levels) const {
    RdCost rd{};
    int largest[2] = {};
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      levels[i] = magnitude(w, i);
      largest[i < kLowFrequencies ? 0 : 1] = maximum(largest[i < kLowFrequencies ? 0 : 1], levels[i]);
      rd.uncoded += capped_square(levels[i]);
    }
    int kept = 0;
    int benefit = 0;
    const auto take = [&](int i) {
      const Rounded rounded = round(levels[i], rates_4x4(i));
      benefit += rounded.benefit;
      rd.bits_q2 += rounded.bits_q2;
      levels[i] = w[zigzag(i)] < 0 ? -rounded.level : rounded.level;
      kept = benefit > rd.benefit ? i + 1 : kept;
      rd.benefit = maximum(rd.benefit, benefit);
    };
    if (maximum(largest[0], largest[1]) >= least_coded(rates_4x4(0))) {
#pragma unroll
      for (int i = 0; i < kLowFrequencies; ++i) take(i);
    }
    if (largest[1] >= least_coded(rates_4x4(kLowFrequencies))) {
#pragma unroll
      for (int i = kLowFrequencies; i < 16; ++i) take(i);
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) levels[i] = i < kept ? levels[i] : 0;
    return rd;
  }

  /// Does the same by a trellis. A `chroma` block's DC coefficient must be 0.
  VPIPE_DEVICE RdCost quantise(const Coefficients& w, Coefficients& levels, bool chroma,
                               const BinPrices& prices) const {
    int values[16];  // The trellis indexes them, so they cannot stay in registers as `levels` do.
#pragma unroll
    for (int i = 0; i < 16; ++i) values[i] = w[zigzag(i)] < 0 ? -magnitude(w, i) : magnitude(w, i);
    const int first = chroma ? 1 : 0;
    const RdCost rd = Trellis<16>(prices, chroma ? LevelContexts::kChromaAc : LevelContexts::kLuma4x4, *this)
                          .quantise(values + first, 16 - first, price(kCodedBlockBits));
#pragma unroll
    for (int i = 0; i < 16; ++i) levels[i] = values[i];
    return rd;
  }

  /// Quantises one result of `hadamard`, whose gain is 2 to the power of `extra_shift`.
  VPIPE_DEVICE RdCost quantise_dc(int value, int extra_shift, int& level) const {
    const int magnitude = absolute(value) * multipliers_[0] >> (shift_ + extra_shift);
    const Rounded rounded = round(magnitude, rates_4x4(0));
    level = value < 0 ? -rounded.level : rounded.level;
    return {capped_square(magnitude), maximum(rounded.benefit, 0), rounded.bits_q2};
  }

  VPIPE_DEVICE void scale(const Coefficients& levels, Coefficients& d) const {  // 8.5.12.1
#pragma unroll
    for (int i = 0; i < 16; ++i) d[zigzag(i)] = levels[i] * scales_[scale_class(zigzag(i))];
  }

  VPIPE_DEVICE int scale_dc(int value, bool luma) const {  // 8.5.10, 8.5.11.2
    return luma ? (value * scales_[0] + 2) >> 2 : value * scales_[0] >> 1;
  }

 private:
  /// Most blocks have no level past this many.
  static constexpr int kLowFrequencies = 6;

  VPIPE_DEVICE int magnitude(const Coefficients& w, int position) const {
    return absolute(w[zigzag(position)]) * multipliers_[scale_class(zigzag(position))] >> shift_;
  }

  int multipliers_[3];
  int scales_[3];
  int shift_;
};

}  // namespace vpipe::gpu::h264
