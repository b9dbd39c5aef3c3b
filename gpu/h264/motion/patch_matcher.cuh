#pragma once

// Prices a B picture's predictions for the quick stages. Half a warp takes a macroblock, and eight of its
// lanes take each list, with a patch to a lane.

#include "gpu/h264/motion/candidates.cuh"
#include "gpu/h264/motion/rows.cuh"
#include "gpu/h264/motion/vector_prediction.cuh"

namespace vpipe::gpu::h264 {

VPIPE_DEVICE int lane_list() {
  return lane() / kPatches % 2;
}

/// Warp-wide. Gives the value of the lane that has this patch in the other list.
template <class T>
VPIPE_DEVICE T in_other_list(const T& value) {
  return shuffle(value, lane() ^ kPatches);
}

/// Warp-wide. Adds up a value over this lane's macroblock. Beside other kernels, a chain of shuffles would
/// queue four times behind their loads, and a sum over the whole warp does not.
VPIPE_DEVICE int macroblock_sum(int value) {
  const int lower = simt::group_sum<32>(half_warp() == 0 ? value : 0);
  const int upper = simt::group_sum<32>(half_warp() == 0 ? 0 : value);
  return half_warp() == 0 ? lower : upper;
}

/// Warp-wide. Gives the vote of the lane that has this patch in the other list.
VPIPE_DEVICE bool other_list_votes(bool vote) {
  return (simt::ballot(vote) >> (lane() ^ kPatches) & 1) != 0;
}

/// Warp-wide. Adds up a value of each patch over this lane's partition.
VPIPE_DEVICE int partition_sum(int value, Shape shape) {
  value = simt::group_sum<2>(value);
  const int beside = simt::shuffle_xor(value, 2);
  if (shape == Shape::p16x16 || shape == Shape::p16x8) value += beside;
  const int below = simt::shuffle_xor(value, 4);
  return shape == Shape::p16x16 || shape == Shape::p8x16 ? value + below : value;
}

/// The first quadrant of this lane's half, if the macroblock is 16x8 or 8x16.
VPIPE_DEVICE int half_start(Shape shape) {
  return patch_quadrant() & (shape == Shape::p16x8 ? 2 : 1);
}

/// What a picture's macroblocks share, in registers.
struct PatchPicture {
  explicit VPIPE_DEVICE PatchPicture(const PictureJob& job)
      : source(job.source.luma),
        reference(job.reference(lane_list(), 0)),
        other_weight(lane_list() == 0 ? job.bi_weights[0][0] : 64 - job.bi_weights[0][0]),
        transform_floor(job.effort.transform_floor) {}

  Image source;
  ReferencePicture reference;
  int other_weight;
  BitsQ2 transform_floor;
};

/// Estimates the cost of a prediction with this `error` from the `known` score of another. The more that one
/// gains from a residual, the less the difference counts.
VPIPE_DEVICE int cost_beside(const Matcher<2>::Score& known, int error) {
  const int halvings = known.cost >= known.uncoded - known.uncoded / 4 ? 0
                       : known.cost >= known.uncoded / 3               ? 1
                                                                       : 2;
  return error > known.uncoded
             ? known.cost + ((error - known.uncoded) >> halvings)
             : minimum(error, maximum(known.cost - ((known.uncoded - error) >> (halvings + 1)), error / 4));
}

class PatchMatcher {
 public:
  struct Score : Matcher<2>::Score {
    int part;  ///< This lane's part of the cost.
  };

  VPIPE_DEVICE PatchMatcher(const PatchPicture& picture, const MbPosition& pos, const CostModel& model)
      : picture_(picture), model_(model), place_(pos), source_(place_.load(picture.source)) {}

  VPIPE_DEVICE int price(BitsQ2 bits_q2) const { return model_.price(bits_q2); }

  /// `kWalks` says that the macroblock to the right is next.
  template <bool kWalks = false>
  VPIPE_DEVICE Patch predict(MotionVector vector) const {
    if (kWalks) place_.prefetch_next(picture_.source);
    return predict_luma<Patch, kWalks>(picture_.reference, place_.x, place_.y, vector);
  }

  template <class Samples>
  VPIPE_DEVICE Samples mixed(Samples own, const Samples& other) const {
    InterPredictor<2>::mix(own, other, picture_.other_weight);
    return own;
  }

  VPIPE_DEVICE int error(const Patch& prediction) const { return squared_error_cost(source_, prediction); }

  /// Warp-wide. Scores the whole macroblock, given this list's prediction and whether it is used in this
  /// lane's quadrant. Each list's lane takes one of the patch's two blocks.
  /// A prediction whose error is no more than `enough` is not transformed.
  VPIPE_DEVICE Score score(const Patch& prediction, bool used, int enough = 0) const {
    const Block own = block_of(prediction, lane_list() != 0);
    const Block other = in_other_list(block_of(prediction, lane_list() == 0));
    const bool other_used = other_list_votes(used);
    const Block block = mixed(select(used, own, other), select(other_used, other, own));
    const Block source = block_of(source_, lane_list() != 0);
    const int error = squared_error_cost(source, block);
    const int total = macroblock_sum(error);
    if (!any(total > enough && error > price(picture_.transform_floor))) return {{total, total}, error};
    const int gain = quadrant_sum(error - model_.coded_cost(source, block)) - price(kEstimatedQuadrantBits);
    return {{total - macroblock_sum(maximum(gain, 0)) / 4, total}, error - maximum(gain, 0) / 4};
  }

  /// Warp-wide.
  static VPIPE_DEVICE int quadrant_cost(const Score& score) { return maximum(quadrant_sum(score.part), 0); }

 private:
  static VPIPE_DEVICE int quadrant_sum(int value) {
    return value + simt::shuffle_xor(value, 1) + simt::shuffle_xor(value, kPatches) +
           simt::shuffle_xor(value, kPatches + 1);
  }

  const PatchPicture& picture_;
  CostModel model_;
  PatchPlace place_;
  Patch source_;
};

}  // namespace vpipe::gpu::h264
