#pragma once

// A trial corrects the estimated RD cost of a candidate's luma by quantising its residual. The motion kernels
// are compiled with and without, so that the quicker presets do not pay for its registers.

#include "gpu/h264/common/picture_job.hpp"
#include "gpu/h264/transform/transform8x8.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu::h264 {

struct NoTrial {
  static constexpr bool kQuantises = false;

  static VPIPE_DEVICE void start(const PictureJob& /*job*/, const MbPosition& /*pos*/,
                                 const Block& /*source*/) {}

  static VPIPE_DEVICE int correct(int estimate, int /*uncoded*/, const Block& /*prediction*/) {
    return estimate;
  }
};

/// It takes the 8x8 transform, since the estimate already stands for the other. Every call is warp-wide, and
/// each half of the warp has a candidate. This struct is its shared memory.
class Trial8x8 {
 public:
  static constexpr bool kQuantises = true;

  VPIPE_DEVICE void start(const PictureJob& job, const MbPosition& pos, const Block& source) {
    simt::sync_warp();
    source_.put(source);
    if (lane() != 0) return;
    qp_ = qp_at(job, pos.index);
    bit_price_ = bit_price(job, pos.index);
  }

  /// The costs are those of this lane's quadrant.
  VPIPE_DEVICE int correct(int estimate, int uncoded, const Block& prediction) {
    simt::sync_warp();
#pragma unroll
    for (int y = 0; y < 4; ++y) predictions_[half_warp()].word(lane() % kLumaBlocks, y) = prediction.rows[y];
    simt::sync_warp();
    const Quantiser8x8 quantiser(qp_, {kTrialLambda, bit_price_});
    RdCost own{};
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      const RdCost rd = transform_.quantise(source_.lane_row(), predictions_[half].lane_row(), quantiser,
                                            quantiser.price(kTrialQuadrantBits));
      own = select(half == half_warp(), shuffle(rd, 8 * lane_quadrant()), own);
    }
    return estimate + (cost_of(own, uncoded) - estimate) / 16 * (kTrialShare / 16);
  }

 private:
  /// `uncoded` is exact, but it cannot be used with a benefit that `Rounding::capped_square` has cut short.
  VPIPE_DEVICE int cost_of(const RdCost& rd, int uncoded) const {
    const std::int64_t step_q4 = step_in_sixteenths(qp_);
    const auto scaled = [&](int cost) { return static_cast<int>(cost * step_q4 * step_q4 >> 16); };
    const bool is_capped = rd.uncoded >= Rounding::capped_square(INT32_MAX);
    return clamp(is_capped ? scaled(rd.uncoded - rd.benefit) : uncoded - scaled(rd.benefit), 0, uncoded);
  }

  Transform8x8 transform_;
  LumaTile source_;
  LumaTile predictions_[2];
  int qp_;
  ShareQ8 bit_price_;
};

}  // namespace vpipe::gpu::h264
