#pragma once

// Rate-distortion quantisation, a block to a lane. Magnitudes are in 64ths of a step here, and costs in their
// squares, so that neither depends on QP.

#include "h264/tables.cuh"
#include "h264/transform.cuh"
#include "h264/tuning.hpp"

namespace vpipe::gpu {

/// What sending some levels does. Leaving them out costs `uncoded`; sending them, `benefit` less than that.
struct Worth {
  int uncoded;
  int benefit;
  int quarters;
};

class Quantiser {
 public:
  /// `lambda` is a share of the step squared.
  VPIPE_DEVICE Quantiser(int qp, int lambda) : shift_(9 + qp / 6), quarter_price_(4 * lambda) {
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      multipliers_[i] = kQuantScale[qp % 6][i];
      scales_[i] = kLevelScale[qp % 6][i] << qp / 6;
    }
  }

  VPIPE_DEVICE int price(int quarters) const {
    return quarter_price_ * quarters;
  }

  /// Rounds each coefficient to its cheaper neighbour, then ends the block where that gains most.
  VPIPE_DEVICE Worth quantise(const Coefficients& w, Coefficients& levels) const {
    Worth worth{};
    int largest[2] = {};
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      levels[i] = absolute(w[zigzag(i)]) * multipliers_[scale_class(zigzag(i))] >> shift_;
      largest[i < kLowFrequencies ? 0 : 1] = maximum(largest[i < kLowFrequencies ? 0 : 1], levels[i]);
      worth.uncoded += capped_square(levels[i]);
    }
    int kept = 0;
    int benefit = 0;
    const auto take = [&](int i) {
      const Rounded rounded = round(levels[i]);
      benefit += rounded.benefit;
      worth.quarters += rounded.quarters;
      levels[i] = w[zigzag(i)] < 0 ? -rounded.level : rounded.level;
      kept = benefit > worth.benefit ? i + 1 : kept;
      worth.benefit = maximum(worth.benefit, benefit);
    };
    if (maximum(largest[0], largest[1]) >= least_coded()) {
#pragma unroll
      for (int i = 0; i < kLowFrequencies; ++i) take(i);
    }
    if (largest[1] >= least_coded()) {
#pragma unroll
      for (int i = kLowFrequencies; i < 16; ++i) take(i);
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) levels[i] = i < kept ? levels[i] : 0;
    return worth;
  }

  /// One result of `hadamard`, whose gain is 2 to the power of `extra_shift`.
  VPIPE_DEVICE Worth quantise_dc(int value, int extra_shift, int& level) const {
    const int magnitude = absolute(value) * multipliers_[0] >> (shift_ + extra_shift);
    const Rounded rounded = round(magnitude);
    level = value < 0 ? -rounded.level : rounded.level;
    return {capped_square(magnitude), maximum(rounded.benefit, 0), rounded.quarters};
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

  struct Rounded {
    int level;
    int benefit;
    int quarters;
  };

  /// A coefficient past the cap is always coded, so the cap cancels out, and keeps sums within 32 bits.
  static VPIPE_DEVICE int capped_square(int magnitude) {
    return minimum(magnitude, 1023) * minimum(magnitude, 1023);
  }

  // Rounding up past the half lowers the squared error by 128 for each 64th.
  VPIPE_DEVICE int least_coded() const {
    return 32 + (price(kLevelQuarters - kZeroQuarters) >> 7);
  }

  VPIPE_DEVICE Rounded round(int magnitude) const {
    const int level = maximum((magnitude + 32 - (price(kDoublingQuarters) >> 7)) >> 6, 1);
    const int error = magnitude - 64 * level;
    const int quarters = kLevelQuarters + kDoublingQuarters * highest_bit(level);
    const int coded =
        magnitude >= least_coded() ? -1 : 0;  // A mask: a branch for each coefficient would be slower.
    const int over_zero = capped_square(magnitude) - error * error - price(quarters - kZeroQuarters);
    return {level & coded, (over_zero & coded) - price(kZeroQuarters), quarters & coded};
  }

  int multipliers_[3];
  int scales_[3];
  int shift_;
  int quarter_price_;
};

}  // namespace vpipe::gpu
