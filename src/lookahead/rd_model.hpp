#pragma once

// RD costs that are estimated without quantising, which makes them cheap enough for every candidate. A cost
// is 16 times a squared error, to which bits are added at the price that the QP gives them.

#include "src/base/fixed_point.hpp"
#include "src/base/integers.hpp"

namespace vpipe {

/// The 4x4 integer DCT of a block, in raster order.
using Coefficients = int[16];

/// How many of a coefficient's two frequencies are odd, which decides its scale.
constexpr int scale_class(int raster) {
  return (raster & 1) + (raster >> 2 & 1);
}

/// The quantiser's step, which doubles every six QPs. It takes no table, so there is no load to wait for.
constexpr int step_in_sixteenths(int qp) {
  const int doublings = 43 * qp >> 8;  // qp / 6
  return (10 + (0x864310 >> 4 * (qp - 6 * doublings) & 15)) << doublings;
}

/// The squared error that one bit costs in a mode decision, as a share of the quantiser step squared.
inline constexpr ShareQ8 kDecisionLambda = 27;
// A coded coefficient is priced at a share of the step squared, plus a share of the step times its magnitude.
inline constexpr ShareQ8 kCoefficientBase = 104;
inline constexpr ShareQ8 kCoefficientSlope = 44;

class RdModel {
 public:
  RdModel() = default;

  /// `lambda_share` scales the price of a bit.
  constexpr RdModel(int qp, ShareQ8 lambda_share) : lambda_(0), base_{}, slope_{} {
    const int step_q4 = step_in_sixteenths(qp);
    const int squared_q4 = step_q4 * (step_q4 * lambda_share >> 4) >> 8;
    lambda_ = maximum(squared_q4 * kDecisionLambda >> 8, 1);
    for (int i = 0; i < 3; ++i) {
      const int gain_q4 = i == 0 ? 64 : i == 1 ? 101 : 160;  // The transform scales each class by this.
      base_[i] = (squared_q4 * kCoefficientBase >> 8) * (gain_q4 * gain_q4 >> 8) >> 4;
      slope_[i] = maximum((step_q4 * gain_q4 * kCoefficientSlope >> 8) * lambda_share >> 16, 1);
    }
  }

  [[nodiscard]] constexpr int price(BitsQ2 bits_q2) const { return lambda_ * bits_q2 >> 2; }

  /// Each coefficient costs its square if it is dropped, or its bits if it is coded, whichever is less.
  [[nodiscard]] constexpr int coded_cost(const Coefficients& w) const {
    int sums[3] = {};
    for (int i = 0; i < 16; ++i) {
      const int k = scale_class(i);
      sums[k] += minimum(w[i] * w[i], base_[k] + slope_[k] * absolute(w[i]));
    }
    return sums[0] + ((13 * sums[1] + 5 * sums[2]) >> 5);  // The factors are 16 over each gain squared.
  }

 private:
  // These have no initialisers, so that a model may lie in shared memory.
  int lambda_;
  int base_[3];
  int slope_[3];
};

}  // namespace vpipe
