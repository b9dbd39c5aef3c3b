#pragma once

// Pricing vectors. Each half of the warp tries one, a 4x4 block to a lane.

#include "h264/bits.cuh"
#include "h264/cost_model.cuh"
#include "h264/motion_compensation.cuh"

namespace vpipe::gpu {

VPIPE_DEVICE int half_warp() {
  return lane() / 16;
}
VPIPE_DEVICE int lane_quadrant() {
  return lane() / 4 % 4;
}

/// The length of the two se(v) codes of an mvd.
VPIPE_DEVICE int vector_quarters(MotionVector vector, MotionVector predicted) {
  return 8 * (highest_bit(absolute(vector.x() - predicted.x())) +
              highest_bit(absolute(vector.y() - predicted.y())) + 3);
}

/// One macroblock against the reference.
struct Matcher {
  struct Score {
    int cost;  ///< With the residual or without, whichever is less.
    int uncoded;
  };

  VPIPE_DEVICE Matcher(const PictureJob& job, const Site& site)
      : planes(job.interpolated),
        model(job.qp),
        source(BlockPlace(lane() % 16).load(job.source, site)),
        x(16 * site.x + 4 * block_column(lane() % 16)),
        y(16 * site.y + 4 * block_row(lane() % 16)),
        vertical_limit(4 * job.max_vertical_mv) {}

  /// Table A-1.
  VPIPE_DEVICE MotionVector legal(int vx, int vy) const {
    return MotionVector::of(clamp(vx, -8192, 8191), clamp(vy, -vertical_limit, vertical_limit - 1));
  }

  /// Of this lane's quadrant, whose lanes must agree on `vector`.
  VPIPE_DEVICE Score score(MotionVector vector) const {
    const Block prediction = predict_luma(planes, x, y, vector);
    const int coded = simt::group_sum<4>(model.coded_cost(source, prediction));
    const int uncoded = simt::group_sum<4>(squared_error_cost(source, prediction));
    return {minimum(uncoded, coded + model.price(kEstimatedQuadrantQuarters)), uncoded};
  }

  HalfPelPlanes planes;
  CostModel model;
  Block source;
  int x;
  int y;
  int vertical_limit;
};

/// The vectors that a macroblock has tried, in shared memory. None is priced twice. Every call is warp-wide.
class Candidates {
 public:
  using Table = Candidate[SearchState::kCapacity];

  explicit VPIPE_DEVICE Candidates(Table& table) : table_(table) {}

  VPIPE_DEVICE void load(const SearchState& state) {
    constexpr int kRoom = 8;
    saved_ = count_ = minimum(state.count, SearchState::kCapacity - kRoom);
    if (holds_one()) table_[lane()] = state.candidates[lane()];
    simt::sync_warp();
  }

  VPIPE_DEVICE void save(SearchState& state) const {
    if (holds_one() && lane() >= saved_) state.candidates[lane()] = table_[lane()];
    if (lane() == 0) state.count = count_;
  }

  /// Prices each lane's `vector` that is inter and new, lower lanes first while there is room.
  VPIPE_DEVICE void add(MotionVector vector, const Matcher& matcher) {
    const int first = count_;
    MotionVector held = holds_one() ? table_[lane()].vector : MotionVector::intra();
    for (std::uint32_t rest = simt::ballot(vector.inter()); rest != 0 && count_ < SearchState::kCapacity;) {
      const MotionVector next = shuffle(vector, highest_bit(rest & -rest));
      rest &= ~simt::ballot(vector == next);
      if (any(held == next)) continue;
      if (lane() == count_++) held = next;
    }
    if (count_ == first) return;
    for (int i = first; i < count_; i += 2) {
      const int index = i + half_warp();
      const MotionVector tried = shuffle(held, minimum(index, count_ - 1));
      const Matcher::Score score = matcher.score(tried);
      const int uncoded = simt::group_sum<16, 4>(score.uncoded);
      if (index == count_ || lane() % 4 != 0) continue;
      table_[index].quadrants[lane_quadrant()] = score.cost;
      if (lane_quadrant() != 0) continue;
      table_[index].vector = tried;
      table_[index].uncoded = uncoded;
    }
    simt::sync_warp();
  }

  VPIPE_DEVICE bool holds_one() const { return lane() < count_; }
  VPIPE_DEVICE const Candidate& operator[](int index) const { return table_[index]; }

  /// This lane's candidate, or if it has none the first.
  VPIPE_DEVICE const Candidate& own() const { return table_[holds_one() ? lane() : 0]; }

 private:
  Table& table_;
  int count_ = 0;
  int saved_ = 0;
};

VPIPE_DEVICE int sum_of(const int (&costs)[4], int quadrants = 15) {
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += (quadrants >> i & 1) != 0 ? costs[i] : 0;
  return sum;
}

}  // namespace vpipe::gpu
