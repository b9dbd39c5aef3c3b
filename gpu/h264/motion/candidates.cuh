#pragma once

// Finds the RD cost of candidate predictions. Each half of the warp tries one, with a 4x4 block to a lane.

#include "gpu/h264/common/tables.cuh"
#include "gpu/h264/common/tuning.hpp"
#include "gpu/h264/motion/motion_compensation.cuh"
#include "gpu/h264/motion/trial.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

inline constexpr BitsQ2 kZeroVectorBits = 8;

/// The length of the two se(v) codes of an mvd. CABAC's is much the same.
VPIPE_DEVICE BitsQ2 vector_bits_q2(MotionVector vector, MotionVector predicted) {
  return 8 * (highest_bit(absolute(vector.x() - predicted.x())) +
              highest_bit(absolute(vector.y() - predicted.y())) + 3);
}

/// What it takes to send one partition's `vectors`, given `predicted(list, refIdx)`.
template <int kLists, class Predicted>
VPIPE_DEVICE BitsQ2 motion_bits_q2(const Vectors<kLists>& vectors, Predicted predicted) {
  BitsQ2 bits_q2 = vectors.both() ? kBiBits : 0;
#pragma unroll
  for (int list = 0; list < kLists; ++list) {
    const MotionVector vector = vectors.list[list];
    const int own =
        vector_bits_q2(vector, predicted(list, vector.reference())) + kFarReferenceBits * vector.reference();
    bits_q2 += kLists == 1 || vector.used() ? own : 0;
  }
  return bits_q2;
}

/// Clamps a vector to the level's range (Table A-1).
constexpr MotionVector legal_vector(int x, int y, int reference, int max_vertical_mv) {
  return MotionVector::of(clamp(x, -8192, 8191), clamp(y, -4 * max_vertical_mv, 4 * max_vertical_mv - 1),
                          reference);
}

/// Compares one macroblock with its predictions.
template <int kLists>
struct Matcher {
  struct Score {
    int cost;  ///< The RD cost with the residual or without, whichever is less.
    int uncoded;

    constexpr Score operator+(const Score& other) const {
      return {cost + other.cost, uncoded + other.uncoded};
    }
  };

  VPIPE_DEVICE Matcher(const PictureJob& job, const MbPosition& pos)
      : predictor(job),
        model(qp_at(job, pos.index), bit_price(job, pos.index)),
        source(BlockPlace(lane() % 16).load(job.source, pos)),
        x(16 * pos.x + 4 * block_column(lane() % 16)),
        y(16 * pos.y + 4 * block_row(lane() % 16)),
        max_vertical_mv(job.max_vertical_mv),
        col_zero(kLists == 2 ? job.col_zero(pos.index) : 0),
        effort(job.effort),
        picture(job.source) {}

  VPIPE_DEVICE MotionVector legal(int vx, int vy, int reference = 0) const {
    return legal_vector(vx, vy, reference, max_vertical_mv);
  }

  /// The axes are x, y and the two diagonals.
  VPIPE_DEVICE MotionVector moved(MotionVector from, int axis, int distance) const {
    return legal(from.x() + (axis == 1 ? 0 : distance),
                 from.y() + (axis == 0   ? 0
                             : axis == 3 ? -distance
                                         : distance),
                 from.reference());
  }

  /// Scores this lane's quadrant, whose lanes must agree on `vectors`. See gpu/h264/motion/trial.cuh for
  /// `trial`.
  template <class Trial>
  VPIPE_DEVICE Score score(const Vectors<kLists>& vectors, Trial& trial) const {
    // The chroma goes first, so that the luma's loads need not wait for a transform.
    const int chroma = effort.chroma ? chroma_error(vectors) : 0;
    const Score luma = luma_score(predictor.luma(x, y, vectors), trial);
    if (!effort.chroma) return luma;
    const int uncoded = minimum(simt::group_sum<4>(chroma), 1 << 18) * kChromaErrorShare >> 4;
    return luma + Score{minimum(uncoded, (uncoded >> 8) * kChromaMendedShare + model.price(kChromaMendBits)),
                        uncoded};
  }

  template <class Trial>
  VPIPE_DEVICE Score luma_score(const Block& prediction, Trial& trial) const {
    const int error = squared_error_cost(source, prediction);
    const int uncoded = simt::group_sum<4>(error);
    if (!any(error > model.price(effort.transform_floor))) return {uncoded, uncoded};
    const int coded = simt::group_sum<4>(model.coded_cost(source, prediction));
    const int estimate = minimum(uncoded, coded + model.price(kEstimatedQuadrantBits));
    return {trial.correct(estimate, uncoded, prediction), uncoded};
  }

  /// A lane has two rows of its quadrant in one plane.
  VPIPE_DEVICE int chroma_error(const Vectors<kLists>& vectors) const {
    const int plane = 1 + lane() % 2;
    const int left = x >> 3 << 2;
    const int top = (y >> 3 << 2) + (lane() & 2);
    const Image image = picture.plane(plane);
    const Sample* first = simt::global(image.at(left, top));
    const Rows<2> own{{word_at(first), word_at(first + image.width)}};
    return squared_error_cost(own, predictor.template chroma<2>(plane, left, top, vectors)) >> 4;
  }

  InterPredictor<kLists> predictor;
  CostModel model;
  Block source;
  int x;
  int y;
  int max_vertical_mv;
  int col_zero;
  const Effort& effort;
  const Yuv& picture;
};

VPIPE_DEVICE int sum_of(const int (&costs)[4], int quadrants = 15) {
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += (quadrants >> i & 1) != 0 ? costs[i] : 0;
  return sum;
}

/// The predictions that a macroblock has tried, in shared memory, so that none is priced twice. Every call is
/// warp-wide.
template <int kLists>
class Candidates {
 public:
  using Table = Candidate<kLists>[kMaxCandidates];

  explicit VPIPE_DEVICE Candidates(Table& table) : table_(table) {}

  /// Loads the candidates that `save` kept. The warp must synchronise before they are used.
  VPIPE_DEVICE void fetch(const SearchState<kLists>& state) {
    saved_ = count_ = state.count;
    // Loading all avoids a wait for the count.
    if (lane() < SearchState<kLists>::kKept) table_[lane()] = state.candidates[lane()];
  }

  VPIPE_DEVICE void save(SearchState<kLists>& state) {
    if constexpr (kLists == 2) make_room(kMaxCandidates - SearchState<2>::kKept);
    if (holds_one() && lane() >= saved_) state.candidates[lane()] = table_[lane()];
    if (lane() == 0) state.count = count_;
  }

  /// Drops the candidates that are furthest from being any quadrant's best, until `room` more fit.
  VPIPE_DEVICE void make_room(int room) {
    if (count_ + room <= kMaxCandidates) return;
    const Candidate<kLists> mine = own();
    int regret = kMaxCost;
#pragma unroll
    for (const int cost : mine.quadrants) regret = minimum(regret, cost - cheapest(cost).cost);
    regret =
        minimum(regret + (sum_of(mine.quadrants) - cheapest(sum_of(mine.quadrants)).cost) / 8, kMaxCost - 1);
    std::uint32_t kept = simt::ballot(holds_one());
    for (; count_ + room > kMaxCandidates; --count_)
      kept ^= 1U << cheapest((kept >> lane() & 1) != 0 ? kMaxCost - 1 - regret : kMaxCost).lane;
    simt::sync_warp();
    if ((kept >> lane() & 1) != 0) table_[simt::population(kept & ((1U << lane()) - 1))] = mine;
    saved_ = 0;
    simt::sync_warp();
  }

  /// Prices each lane's `vectors` if they are inter and new. Lower lanes go first, and it stops after `most`
  /// or when the table is full.
  template <class Trial = NoTrial>
  VPIPE_DEVICE void add(const Vectors<kLists>& vectors, const Matcher<kLists>& matcher,
                        int most = kMaxCandidates, Trial&& trial = {}) {
    const int first = count_;
    const int limit = minimum(first + most, kMaxCandidates);
    Vectors<kLists> own_vectors = holds_one() ? table_[lane()].vectors : Vectors<kLists>::none();
    for (std::uint32_t rest = simt::ballot(vectors.inter()); rest != 0 && count_ < limit;) {
      const Vectors<kLists> next = shuffle(vectors, lowest_bit(rest));
      rest &= ~simt::ballot(vectors == next);
      if (any(own_vectors == next)) continue;
      if (lane() == count_++) own_vectors = next;
    }
    if (count_ == first) return;
#pragma unroll 1
    for (int i = first; i < count_; i += 2) {
      const int index = i + half_warp();
      const Vectors<kLists> tried = shuffle(own_vectors, minimum(index, count_ - 1));
      const Vectors<kLists> applied = tried.applied((matcher.col_zero >> lane_quadrant() & 1) != 0);
      const auto score = matcher.score(applied, trial);
      const int uncoded = simt::group_sum<16, 4>(score.uncoded);
      if (index == count_ || lane() % 4 != 0) continue;
      table_[index].quadrants[lane_quadrant()] = score.cost;
      if (lane_quadrant() != 0) continue;
      table_[index].vectors = tried;
      table_[index].uncoded = uncoded;
    }
    simt::sync_warp();
    if (kLists == 1) price_out(matcher.predictor.refresh(), matcher.y >> 4);
  }

  /// Keeps only the `best` few, and prices them again.
  template <class Trial>
  VPIPE_DEVICE void retry(int best, const Matcher<kLists>& matcher, Trial& trial) {
    make_room(kMaxCandidates - best);
    const Vectors<kLists> kept = select(holds_one(), own().vectors, Vectors<kLists>::none());
    simt::sync_warp();
    saved_ = count_ = 0;
    add(kept, matcher, best, trial);
  }

  VPIPE_DEVICE bool holds_one() const {
    return lane() < count_;
  }
  VPIPE_DEVICE const Candidate<kLists>& operator[](int index) const {
    return table_[index];
  }

  /// This lane's candidate, or if it has none the first.
  VPIPE_DEVICE const Candidate<kLists>& own() const {
    return table_[holds_one() ? lane() : 0];
  }

 private:
  /// Gives `kForbiddenCost` to what intra refresh forbids in this `row` of macroblocks. Doing so twice
  /// changes nothing.
  VPIPE_DEVICE void price_out(const Refresh& refresh, int row) {
    if (row >= refresh.end) return;
    const MotionVector vector = own().vectors.list[0];
#pragma unroll 1
    for (int quadrant = 0; quadrant < 4 && holds_one(); ++quadrant) {
      if (!refresh.allows(row, quadrant, vector.y(), vector.reference()))
        table_[lane()].uncoded = table_[lane()].quadrants[quadrant] = kForbiddenCost;
    }
    simt::sync_warp();
  }

  Table& table_;
  int count_ = 0;
  int saved_ = 0;
};

}  // namespace vpipe::gpu::h264
