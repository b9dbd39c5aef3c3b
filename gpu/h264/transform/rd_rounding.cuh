#pragma once

// Rate-distortion rounding of one coefficient. Magnitudes are in 64ths of a step here, and costs in their
// squares, so that neither depends on QP.

#include "gpu/h264/common/tuning.hpp"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

/// The RD cost of some levels. Leaving them out costs `uncoded`, and sending them costs `benefit` less.
struct RdCost {
  int uncoded;
  int benefit;
  BitsQ2 bits_q2;
};

/// What a level of 1 and a zero take at some frequency.
struct Rates {
  BitsQ4 level;
  BitsQ4 zero;
};

constexpr Rates rates_4x4(int position) {
  return {kLevel4x4Bits + kLevel4x4Rise * position / 15, kZero4x4Bits - kZero4x4Fall * position / 15};
}

/// For each eight positions of the scan.
constexpr Rates rates_8x8(int part) {
  const int height =
      static_cast<int>(0x88876530 >> 4 * part & 15);  // It is in eighths, and the rates level off.
  return {kLevel8x8Bits + kLevel8x8Rise * height / 8, kZero8x8Bits - kZero8x8Fall * height / 8};
}

class Rounding {
 public:
  struct Rounded {
    int level;
    int benefit;
    /// It does not come from the tuned `Rates`, because the limit on a macroblock's size rests on it.
    BitsQ2 bits_q2;
  };

  /// `lambda` is a share of the step squared, and `share` a share of that.
  VPIPE_DEVICE Rounding(ShareQ8 lambda, ShareQ8 share) : sixteenth_price_((lambda * share + 128) >> 8) {}

  VPIPE_DEVICE int price(BitsQ2 bits_q2) const { return 4 * sixteenth_price_ * bits_q2; }

  /// A coefficient past this limit is always coded, so the limit cancels out. It keeps sums within 32 bits.
  static VPIPE_DEVICE int capped_square(int magnitude) {
    return minimum(magnitude, 1023) * minimum(magnitude, 1023);
  }

  static VPIPE_DEVICE BitsQ2 size_of(int level) { return 16 + 8 * highest_bit(level); }

  /// The least magnitude that is worth a level. Each 64th past the half lowers the squared error by 128.
  VPIPE_DEVICE int least_coded(Rates rates) const {
    return 32 + (sixteenth_price_ * (rates.level - rates.zero) >> 7);
  }

  VPIPE_DEVICE Rounded round(int magnitude, Rates rates) const {
    const int level = maximum((magnitude + 32 - minimum(sixteenth_price_ * kRoundUpBits >> 7, 32)) >> 6, 1);
    const int error = magnitude - 64 * level;
    const int doublings = highest_bit(level);
    // This is a mask, because a branch for each coefficient would be slower.
    const int coded = magnitude >= least_coded(rates) ? -1 : 0;
    const int over_zero = capped_square(magnitude) - error * error -
                          sixteenth_price_ * (rates.level - rates.zero + kDoublingBits * doublings);
    return {level & coded, (over_zero & coded) - sixteenth_price_ * rates.zero, size_of(level) & coded};
  }

 private:
  int sixteenth_price_;  ///< The price of a sixteenth of a bit.
};

}  // namespace vpipe::gpu::h264
