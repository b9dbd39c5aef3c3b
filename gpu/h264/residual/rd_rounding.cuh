#pragma once

// Rate-distortion rounding of one coefficient. Magnitudes are in 64ths of a step here, and costs in their
// squares, so that neither depends on QP.

#include "gpu/h264/common/tuning.hpp"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu::h264 {

/// What sending some levels does. Leaving them out costs `uncoded`; sending them, `benefit` less than that.
struct RdCost {
  int uncoded;
  int benefit;
  int bits_q2;
};

/// What a level of 1 and a zero take at some frequency, in sixteenths of a bit.
struct Rates {
  int level;
  int zero;
};

class Rounding {
 public:
  struct Rounded {
    int level;
    int benefit;
    int bits_q2;  ///< Not from `Rates`: limits on a macroblock's size rest on it.
  };

  /// `lambda` is a share of the step squared, and `share` a share of that.
  VPIPE_DEVICE Rounding(int lambda, int share) : sixteenth_price_((lambda * share + 128) >> 8) {}

  VPIPE_DEVICE int price(int bits_q2) const { return 4 * sixteenth_price_ * bits_q2; }

  /// A coefficient past the cap is always coded, so the cap cancels out, and keeps sums within 32 bits.
  static VPIPE_DEVICE int capped_square(int magnitude) {
    return minimum(magnitude, 1023) * minimum(magnitude, 1023);
  }

  // Rounding up past the half lowers the squared error by 128 for each 64th.
  VPIPE_DEVICE int least_coded(Rates rates) const {
    return 32 + (sixteenth_price_ * (rates.level - rates.zero) >> 7);
  }

  VPIPE_DEVICE Rounded round(int magnitude, Rates rates) const {
    const int level =
        maximum((magnitude + 32 - minimum(sixteenth_price_ * kRoundUpSixteenths >> 7, 32)) >> 6, 1);
    const int error = magnitude - 64 * level;
    const int doublings = highest_bit(level);
    const int coded =
        magnitude >= least_coded(rates) ? -1 : 0;  // A mask: a branch for each coefficient would be slower.
    const int over_zero = capped_square(magnitude) - error * error -
                          sixteenth_price_ * (rates.level - rates.zero + kDoublingSixteenths * doublings);
    return {level & coded, (over_zero & coded) - sixteenth_price_ * rates.zero, (16 + 8 * doublings) & coded};
  }

 private:
  int sixteenth_price_;
};

}  // namespace vpipe::gpu::h264
