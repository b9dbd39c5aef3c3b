#pragma once

// Intra prediction (8.3), from a macroblock's surroundings in shared memory.

#include "gpu/h264/common/tables.cuh"
#include "gpu/h264/common/tuning.hpp"
#include "gpu/h264/transform/transform4x4.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu::h264 {

/// A macroblock's three planes, with the row above and the column to the left.
struct IntraTile {
  static constexpr int kRows = 17;
  static constexpr int kPitch = 28;

  alignas(4) Sample samples[3 * kRows * kPitch];

  VPIPE_DEVICE Sample& at(int plane, int x, int y) {
    return samples[(plane * kRows + y + 1) * kPitch + x + 4];
  }
  VPIPE_DEVICE const Sample& at(int plane, int x, int y) const {
    return samples[(plane * kRows + y + 1) * kPitch + x + 4];
  }

  /// Warp-wide. Past the picture's right edge, the row above repeats its last sample, as 8.3.1.2 wants.
  VPIPE_DEVICE void load_border(const Yuv& picture, const MbPosition& pos) {
    const int i = lane();
    int above[3];
    int left[3];
#pragma unroll
    for (int plane = 0; plane < 3; ++plane) {
      const Image image = picture.plane(plane);
      const int side = plane == 0 ? 16 : 8;
      const int x = side * pos.x;
      const int y = side * pos.y;
      // What lies outside the picture is never used. All six loads are in flight before the first store.
      above[plane] = *image.at(clamp(x + minimum(i, side + 8) - 1, 0, image.width - 1), maximum(y - 1, 0));
      left[plane] = *image.at(maximum(x - 1, 0), y + i % side);
    }
    for (int plane = 0; plane < 3 && i <= 24; ++plane) at(plane, i - 1, -1) = above[plane];
    for (int plane = 0; plane < 3 && i < 16; ++plane) at(plane, -1, i) = left[plane];
    simt::sync_warp();
  }

  VPIPE_DEVICE void put_luma(int block, const Block& value) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      word_at(&at(0, 4 * block_column(block), 4 * block_row(block) + i)) = value.rows[i];
  }

  VPIPE_DEVICE Block luma(int block) const {
    Block value;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      value.rows[i] = word_at(&at(0, 4 * block_column(block), 4 * block_row(block) + i));
    return value;
  }
};

/// The mean of the neighbours on the sides that are used, given their `sum`. Each side has 2 to the power of
/// `log2_count`.
VPIPE_DEVICE int dc_prediction(int sum, int log2_count, bool top, bool left) {
  const int shift = log2_count + (top && left ? 1 : 0);
  return top || left ? (sum + (1 << shift >> 1)) >> shift : 128;
}

/// Intra 16x16 in the luma lanes and chroma prediction in the others (8.3.3, 8.3.4). Every call is warp-wide.
/// As in `Residual`, several groups of lanes may take the same blocks.
class WholePrediction {
 public:
  /// The modes are numbered as for luma.
  enum Mode { vertical, horizontal, dc, plane };

  struct Choice {
    Block prediction;
    int mode;
    int cost;
  };

  VPIPE_DEVICE WholePrediction(const IntraTile& tile, const MbPosition& pos, int block = lane())
      : luma_(block < kLumaBlocks),
        place_(block),
        has_top_(pos.has_top),
        has_left_(pos.x > 0),
        top_(word_at(&tile.at(place_.plane, place_.x, -1))),
        left_(make_word([&](int i) { return tile.at(place_.plane, -1, place_.y + i); })) {
    const int last = place_.macroblock_side() - 1;
    const int corner = tile.at(place_.plane, -1, -1);
    slope_x_ = slope(top_, place_.x, corner);
    slope_y_ = slope(left_, place_.y, corner);
    origin_ = 16 * (tile.at(place_.plane, last, -1) + tile.at(place_.plane, -1, last) + 1) +
              slope_x_ * (place_.x - last / 2) + slope_y_ * (place_.y - last / 2);
    // The chroma blocks off the diagonal use only the side that they touch, if it is there.
    const bool top = has_top_ && (luma() || place_.x >= place_.y || !has_left_);
    const bool left = has_left_ && (luma() || place_.y >= place_.x || !has_top_);
    const int own = add_samples(top ? top_ : 0, add_samples(left ? left_ : 0, 0));
    const int all = edge_sum(own);
    dc_ = luma() ? dc_prediction(all, 4, top, left) : dc_prediction(own, 2, top, left);
  }

  /// What the syntax calls a mode in this lane's plane.
  VPIPE_DEVICE int number(int mode) const { return luma() || mode % 2 != 0 ? mode : dc - mode; }
  VPIPE_DEVICE BitsQ2 bits_q2(int mode) const { return 8 * highest_bit(number(mode) + 1); }

  VPIPE_DEVICE bool allows(int mode) const {
    return (has_top_ || mode == horizontal || mode == dc) && (has_left_ || mode == vertical || mode == dc);
  }

  /// The cost of the luma's best mode in the luma lanes, and of the chroma's in the others.
  VPIPE_DEVICE int least_cost(const Block& source, const CostModel& model) const {
    int least = INT32_MAX;
#pragma unroll
    for (int mode = vertical; mode <= plane; ++mode) {
      if (!allows(mode)) continue;
      const Block prediction = predict(mode);
      const int cost = simt::group_sum<16>(lane() < kBlocks ? model.coded_cost(source, prediction) : 0) +
                       model.price(bits_q2(mode));
      if (cost < least) least = cost;
    }
    return least;
  }

  /// Finds the luma's best mode in half that time, where both halves of the warp have the luma.
  VPIPE_DEVICE Choice choose_luma(const Block& source, const CostModel& model) const {
    int own = kMaxCost;
    Block predictions[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int mode = 2 * half_warp() + i;
      predictions[i] = select(half_warp() == 0, predict(i), predict(2 + i));
      const int cost =
          simt::group_sum<16>(model.coded_cost(source, predictions[i])) + model.price(bits_q2(mode));
      if (allows(mode) && lane() % 2 == i) own = cost;
    }
    const Cheapest best = cheapest(own);
    const Block prediction = select(best.lane % 2 == 0, predictions[0], predictions[1]);
    return {shuffle(prediction, (best.lane & 16) + lane() % 16), best.lane / 8 + best.lane % 2, best.cost};
  }

  VPIPE_DEVICE Block predict(int mode) const {
    Block block;
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      const auto on_plane = [&](int x) { return (origin_ + slope_x_ * x + slope_y_ * y) >> 5; };
      const Word sloped = simt::pack_saturated({on_plane(0), on_plane(1), on_plane(2), on_plane(3)});
      const Word level = mode == horizontal ? simt::permute(left_, 0, 0x1111 * y) : repeat(dc_);
      block.rows[y] = mode == vertical ? top_ : mode == plane ? sloped : level;
    }
    return block;
  }

 private:
  VPIPE_DEVICE bool luma() const {
    return luma_;
  }

  /// The sum along one side of the plane, from a value that each block has for its column or its row.
  VPIPE_DEVICE int edge_sum(int value) const {
    const int of_four = simt::group_sum<4>(value);
    const int of_sixteen = simt::group_sum<16, 4>(of_four);
    return luma() ? of_sixteen >> 2 : of_four >> 1;
  }

  VPIPE_DEVICE int slope(Word samples, int position, int corner) const {
    const int half = place_.macroblock_side() / 2;
    const int weighted =
        simt::add_products(samples, 0x03020100, (position + 1 - half) * add_samples(samples, 0));
    return ((luma() ? 5 : 34) * (edge_sum(weighted) - half * corner) + 32) >> 6;
  }

  bool luma_;
  BlockPlace place_;
  bool has_top_;
  bool has_left_;
  Word top_;
  Word left_;
  int dc_;
  int slope_x_;
  int slope_y_;
  int origin_;
};

}  // namespace vpipe::gpu::h264
