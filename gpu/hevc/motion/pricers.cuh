#pragma once
// What a motion costs in a lane's part of a quadrant. A kernel is compiled for each of two pricers, which
// have
//   price(motion)          warp-wide, the costs of the lane's cell;
//   aim(other)             a search's `Target`, if the other list has that motion or none;
//   error(target, single)  what a motion from one list leaves in the lane's luma, in bits.

#include "gpu/hevc/motion/interpolation.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu::hevc {

/// Lanes outside the picture take samples from inside, which cost nothing.
class LanePart {
 public:
  VPIPE_DEVICE LanePart(const PictureJob& job, Point quadrant)
      : job_(job),
        inside_(job.grid.contains(quadrant.part(lane_cell(), kLog2MinCu))),
        cell_(job.grid.nearest(quadrant.part(lane_cell(), kLog2MinCu))) {}

  VPIPE_DEVICE bool inside() const { return inside_; }
  VPIPE_DEVICE Point corner() const { return {cell_.x + 4 * (lane() % 2), cell_.y}; }

 protected:
  static VPIPE_DEVICE int chroma_plane() { return 1 + lane() % 2; }
  VPIPE_DEVICE Point chroma_corner() const { return {cell_.x >> 1, cell_.y >> 1}; }

  /// Warp-wide.
  static VPIPE_DEVICE std::uint16_t in_cell(BitsQ4 cost) {
    return static_cast<std::uint16_t>(minimum(simt::group_sum<2>(cost), CostTable::kMostCost));
  }

  const PictureJob& job_;
  bool inside_;
  Point cell_;
};

/// It works on 8 bits, with the look-ahead's model of a residual's cost.
class LossyPricer : public LanePart {
 public:
  static constexpr bool kLossless = false;
  using Strip = Rows<8>;

  struct Target {
    Strip samples;
    bool is_half;  ///< Whether the prediction is one of two, so that only half its error stays.
  };

  VPIPE_DEVICE LossyPricer(const PictureJob& job, Point quadrant)
      : LanePart(job, quadrant),
        model_(qp_at(job, job.grid.macroblock_at(cell_)), bit_price(job, job.grid.macroblock_at(cell_))),
        scale_(inside_ ? (1U << 28) / model_.price(4) : 0) {}

  VPIPE_DEVICE CostTable::Cost price(Motion motion) const {
    const Strip own = source<8>(0, corner());
    const Strip predicted = predict_words<false>(job_, 0, corner(), motion);
    int uncoded = squared_error_cost(own, predicted);
    int coded = model_.coded_cost(half(own, 0), half(predicted, 0)) +
                model_.coded_cost(half(own, 1), half(predicted, 1));
    if (job_.effort.chroma) {
      const Block chroma = source<4>(chroma_plane(), chroma_corner());
      const Block other = predict_words<true>(job_, chroma_plane(), chroma_corner(), motion);
      uncoded += kChromaWeight * squared_error_cost(chroma, other);
      coded += kChromaWeight * model_.coded_cost(chroma, other);
    }
    return {in_cell(in_bits(uncoded)), in_cell(in_bits(coded))};
  }

  /// Beside another prediction, it is what makes the mean of the two the source.
  VPIPE_DEVICE Target aim(Motion other) const {
    Strip target = source<8>(0, corner());
    if (!any(other.exists())) return {target, false};
    const Strip predicted = predict_words<false>(job_, 0, corner(), other);
#pragma unroll
    for (int y = 0; y < 8; ++y) {
      int values[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        values[i] = 2 * sample_of(target.rows[y], i) - sample_of(predicted.rows[y], i);
      target.rows[y] = simt::pack_saturated(values);
    }
    return {target, true};
  }

  VPIPE_DEVICE BitsQ4 error(const Target& target, Motion single) const {
    const int cost = squared_error_cost(target.samples, predict_words<false>(job_, 0, corner(), single));
    return in_bits(cost >> (target.is_half ? 2 : 0)) * kSearchErrorShare >> 8;
  }

 private:
  template <int kRows>
  VPIPE_DEVICE Rows<kRows> source(int plane, Point at) const {
    Rows<kRows> rows;
#pragma unroll
    for (int y = 0; y < kRows; ++y)
      rows.rows[y] = word_at(simt::global(job_.analysed.plane(plane).at(at.x, at.y + y)));
    return rows;
  }

  static VPIPE_DEVICE Block half(const Strip& strip, int index) {
    return {{strip.rows[4 * index], strip.rows[4 * index + 1], strip.rows[4 * index + 2],
             strip.rows[4 * index + 3]}};
  }

  /// Turns a cost of `RdModel`'s into bits.
  VPIPE_DEVICE BitsQ4 in_bits(int cost) const {
    constexpr int kMost = 1 << 21;
    const std::uint64_t bits = std::uint64_t{static_cast<std::uint32_t>(cost)} * scale_ >> 24;
    return bits < kMost ? static_cast<int>(bits) : kMost;
  }

  CostModel model_;
  std::uint32_t scale_;
};

/// It works on the stream's own samples, since their lowest bits cost as much as any.
class LosslessPricer : public LanePart {
 public:
  static constexpr bool kLossless = true;
  using Target = Motion;
  using LanePart::LanePart;

  VPIPE_DEVICE CostTable::Cost price(Motion motion) const {
    const BitsQ4 chroma = job_.has_chroma ? bits<true>(chroma_plane(), chroma_corner(), motion) : 0;
    const std::uint16_t coded = in_cell(bits<false>(0, corner(), motion) + chroma);
    return {static_cast<std::uint16_t>(coded == 0 ? 0 : CostTable::kMostCost), coded};
  }

  static VPIPE_DEVICE Target aim(Motion other) { return other; }

  VPIPE_DEVICE BitsQ4 error(Target other, Motion single) const {
    const auto either = [&](int list) {
      return single.lists[list].used() ? single.lists[list] : other.lists[list];
    };
    return bits<false>(0, corner(), {{either(0), either(1)}});
  }

 private:
  template <bool kChroma>
  VPIPE_DEVICE BitsQ4 bits(int plane, Point at, Motion motion) const {
    int predicted[kPredictedRows<kChroma>][4];
    if (job_.deep()) predict<DeepSample, kChroma, true>(job_, plane, at, motion, predicted);
    if (!job_.deep()) predict<Sample, kChroma, true>(job_, plane, at, motion, predicted);
    BitsQ4 sum = 0;
#pragma unroll
    for (int first = 0; first < kPredictedRows<kChroma>; first += 4) {
      Samples block;
      PlaneView(job_, job_.source, plane).load({at.x, at.y + first}, block);
#pragma unroll
      for (int i = 0; i < 16; ++i) block[i] -= clip_to_depth(predicted[first + i / 4][i % 4], job_.bit_depth);
      sum += lossless_bits(block);
    }
    return inside_ ? sum : 0;
  }
};

/// The blocks that a kernel with this pricer needs for a picture, of the `count` that it would take.
template <class Pricer>
constexpr int blocks_with(const PictureJob& job, int count) {
  return job.intra() || job.lossless != Pricer::kLossless ? 0 : count;
}

}  // namespace vpipe::gpu::hevc
