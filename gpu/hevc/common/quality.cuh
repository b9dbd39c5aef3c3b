#pragma once

#include "gpu/hevc/common/samples.cuh"
#include "gpu/hevc/common/tables.cuh"

namespace vpipe::gpu::hevc {

/// How finely a quadrant is coded. RD costs are counted in bits, so that they add up over different lambdas.
struct Quality {
  int qp;
  /// What an error of one quantiser step costs, in sixteenths of a bit.
  int luma_weight;
  int chroma_weight;
  bool is_forced;  ///< Whether the VBV leaves it no bits.

  /// Warp-wide. It takes the mean of the macroblocks in the quadrant or the CTU that holds `at`. Its QP is
  /// that mean too, unless one is given.
  VPIPE_DEVICE Quality(const PictureJob& job, Point at, int log2_size, int given_qp = -1) {
    const Point own = job.grid.nearest(at.corner(log2_size).part(lane() % parts_in(log2_size, 4), 4));
    const int index = job.grid.macroblock_at(own);
    const int sum = simt::group_sum<32>(qp_at(job, index));
    qp = given_qp >= 0 ? given_qp : (sum + 16) >> 5;
    // Lambda doubles every three QPs, and makes up for the rounding.
    const int rounded_off_q8 = (8 * sum - 256 * qp) / 3;
    const auto weight = [&](bool chroma) {
      const int shares = simt::group_sum<32>(bit_price(job, index, chroma));
      const auto lambda_q21 =
          static_cast<int>(times_power_of_2(std::int64_t{shares} * job.lambda, rounded_off_q8));
      return clamp((1 << 25) / maximum(lambda_q21, 1), 1, kMostWeight);
    };
    luma_weight = weight(false);
    chroma_weight = weight(true);
    is_forced = any(is_forced_skip(job, index));
  }

  /// 8.6.1: Qp'Y or Qp'C.
  VPIPE_DEVICE int scaled_qp(const PictureJob& job, bool chroma) const {
    const int offset = 6 * (job.bit_depth - 8);
    return offset + (chroma ? chroma_qp_of(clamp(qp + job.chroma_qp_offset, -offset, 57)) : qp);
  }

  /// What a squared error of one code costs, in 64ths of a bit with `kErrorPriceBits` more.
  VPIPE_DEVICE int error_price(const PictureJob& job, bool chroma) const {
    const int own = scaled_qp(job, chroma);
    const int scale = level_scale(own % 6);
    const int at_first_steps = ((chroma ? chroma_weight : luma_weight) << 21) / (scale * scale);
    return static_cast<int>(std::int64_t{at_first_steps} << (kErrorPriceBits - 7) >> 2 * (own / 6));
  }

  static constexpr int kErrorPriceBits = 18;
  /// This keeps the sums of a transform block within 32 bits.
  static constexpr int kMostWeight = 511;
};

constexpr BitsQ6 error_cost(int squared_error, int price) {
  const std::int64_t cost = std::int64_t{squared_error} * price >> Quality::kErrorPriceBits;
  constexpr int kMost = 1 << 22;
  return static_cast<int>(cost > kMost ? kMost : cost < -kMost ? -kMost : cost);
}

}  // namespace vpipe::gpu::hevc
