#pragma once

// RD costs that are estimated without quantising, which makes them cheap enough for every candidate. A cost
// is 16 times a squared error.

#include "gpu/warp/transform.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// The squared error that one bit is worth in a mode decision, as a share of the quantiser step squared.
inline constexpr ShareQ8 kDecisionLambda = 30;
// A coded coefficient is priced at a share of the step squared, plus a share of the step times its magnitude.
inline constexpr ShareQ8 kCoefficientBase = 140;
inline constexpr ShareQ8 kCoefficientSlope = 56;

VPIPE_DEVICE int squared_error_cost(const Block& a, const Block& b) {
  int sum = 0;
#pragma unroll
  for (int y = 0; y < 4; ++y) sum = simt::add_squared_error(a.rows[y], b.rows[y], sum);
  return 16 * sum;
}

class CostModel {
 public:
  /// `lambda_share` scales the price of a bit.
  VPIPE_DEVICE CostModel(int qp, ShareQ8 lambda_share) {
    const int step = step_in_sixteenths(qp);
    const int squared = step * (step * lambda_share >> 4) >> 8;
    lambda_ = maximum(squared * kDecisionLambda >> 8, 1);
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const int gain = i == 0 ? 64 : i == 1 ? 101 : 160;  // of the transform, in sixteenths
      base_[i] = (squared * kCoefficientBase >> 8) * (gain * gain >> 8) >> 4;
      slope_[i] = maximum((step * gain * kCoefficientSlope >> 8) * lambda_share >> 16, 1);
    }
  }

  VPIPE_DEVICE int price(int bits_q2) const {
    return lambda_ * bits_q2 >> 2;
  }

  /// Each coefficient costs its square if it is dropped, or its bits if it is coded, whichever is less.
  VPIPE_DEVICE int coded_cost(const Coefficients& w) const {
    int sums[3] = {};
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int k = scale_class(i);
      sums[k] += minimum(w[i] * w[i], base_[k] + slope_[k] * absolute(w[i]));
    }
    return sums[0] + ((13 * sums[1] + 5 * sums[2]) >> 5);  // 16 over each class's gain squared
  }

  VPIPE_DEVICE int coded_cost(const Block& source, const Block& prediction) const {
    Coefficients w;
    forward_transform(source, prediction, w);
    return coded_cost(w);
  }

 private:
  int lambda_;
  int base_[3];
  int slope_[3];
};

}  // namespace vpipe::gpu
