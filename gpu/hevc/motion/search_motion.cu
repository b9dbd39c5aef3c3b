// Fills each quadrant's table with motion that is worth having. A warp takes a quadrant, and refines the
// vectors of all its blocks of one size side by side. It needs no neighbour's result, so all quadrants run at
// once.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/cost_table.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

/// A block's best vector to each of the two references that are searched, and its best motion.
struct Found {
  Motion singles;
  Motion best;
  Motion second;  ///< From both lists if the best is from one, and the other way round.
  BitsQ4 cost;
  BitsQ4 own_error;  ///< What this lane's strip adds to the cost.
};

constexpr MotionVector moved(MotionVector vector, int x, int y) {
  return MotionVector::of(clamp(vector.x() + x, -kLongestVector, kLongestVector),
                          clamp(vector.y() + y, -kLongestVector, kLongestVector), vector.reference());
}

constexpr Motion with_vector(Motion motion, int list, MotionVector vector) {
  return {{list == 0 ? vector : motion.lists[0], list == 0 ? motion.lists[1] : vector}};
}

/// Every call is warp-wide.
template <class Pricer>
class QuadrantSearch {
 public:
  VPIPE_DEVICE QuadrantSearch(const PictureJob& job, Point corner, CostTable& table)
      : job_(job), corner_(corner), table_(table), pricer_(job, corner), lists_(job.is_b_slice() ? 2 : 1) {}

  VPIPE_DEVICE void run() {
    if (lane() == 0) table_.count = table_.turn = table_.searched = 0;
    simt::sync_warp();
    Found macroblock{{{hint(0, 0, 0), hint(1, 0, 0)}}, {}, {}, 0, 0};
    Motion offered = first_offers(macroblock.singles);
    // Each turn prices what the last one found. The macroblocks come first, because the hints are theirs.
#pragma unroll 1
    for (int turn = 0;; ++turn) {
      add_entries(table_, pricer_, offered, kMostSearchedEntries);
      if (turn == 3) break;
      const int log2_size = turn == 0 ? 4 : turn == 1 ? 5 : 3;
      const BitsQ4 known =
          square_sum(lane() % 2 == 0 ? least_cost(table_, lane_cell()) : 0, maximum(log2_size, 4));
      const int floor = turn == 2 ? job_.effort.small_search_floor : job_.effort.search_floor << 2 * turn;
      const bool wanted = pricer_.inside() && known >= 16 * floor;
      offered = Motion::none();
      if (!any(wanted)) continue;
      const Found found = search(log2_size, macroblock, wanted);
      macroblock = select(turn == 0 && wanted, found, macroblock);
      const int place = lane() % lanes_in(log2_size);
      const bool gains = turn < 2 || found.cost + kLeastCellGain < square_sum(macroblock.own_error, 3);
      if (wanted && gains && place < (turn == 2 ? 1 : 2))
        offered = select(place == 0, found.best, found.second);
    }
    sum_up();
  }

 private:
  /// In a P picture, list 1 stands for the second reference.
  VPIPE_DEVICE int reference_of(int list) const {
    return job_.type == PictureType::p ? list : 0;
  }

  /// What the analysis found for the macroblock that lies so many from this lane's. Without a `quadrant` of
  /// that macroblock, it is for all of it.
  VPIPE_DEVICE MotionVector hint(int list, int columns, int rows, int quadrant = -1) const {
    if (list >= lists_) return MotionVector::none();
    const Point own = pricer_.corner();
    const int index = job_.grid.macroblock_at(job_.grid.nearest({own.x + 16 * columns, own.y + 16 * rows}));
    if (job_.look_ahead_blocks == nullptr) {
      const Displacement half_size = simt::global(job_.costs)[index].vector;
      return spanning(MotionVector::of(8 * half_size.x, 8 * half_size.y), 1, list);
    }
    const LookAheadBlock& block = simt::global(job_.look_ahead_blocks)[index];
    const MotionVector vector = quadrant < 0 ? block.whole[list] : block.quadrants[list][quadrant];
    return spanning(vector, job_.distances[list][0], list);
  }

  /// Scales a vector that spans `distance` frames to the reference that is searched for `list`.
  VPIPE_DEVICE MotionVector spanning(MotionVector vector, int distance, int list) const {
    const int reference = reference_of(list);
    if (reference == 1 && job_.has_long_term) return MotionVector::of(0, 0, 1);
    return moved(Predictor::scaled(vector, distance, job_.distances[list][reference]).vector(reference), 0,
                 0);
  }

  VPIPE_DEVICE MotionVector temporal(int log2_size, int list, int reference) const {
    if (list >= lists_) return MotionVector::none();
    const auto block = PredictionBlock::holding(pricer_.corner(), log2_size, Partition::whole);
    if (!job_.grid.holds(block.unit, log2_size)) return MotionVector::none();
    return temporal_predictor(job_, block, list, reference).vector(reference);
  }

  /// No motion, the temporal candidates of the CTU and the quadrant, and the first macroblock's hints.
  VPIPE_DEVICE Motion first_offers(Motion hints) const {
    const int log2_size = lane() == 1 ? kLog2Ctu : kLog2Quadrant;
    if (lane() == 1 || lane() == 2) return {{temporal(log2_size, 0, 0), temporal(log2_size, 1, 0)}};
    if (lane() == 3) return job_.type == PictureType::b ? hints : with_vector(hints, 1, MotionVector::none());
    if (lane() == 4 && job_.has_long_term) return with_vector(Motion::none(), 1, MotionVector::of(0, 0, 1));
    return lane() == 0 ? job_.still() : Motion::none();
  }

  /// The vector from which a block of that size starts in step `index`.
  VPIPE_DEVICE MotionVector start(int log2_size, int list, int index, const Found& macroblock,
                                  Motion singles) const {
    const MotionVector own = macroblock.singles.in(list);
    if (log2_size == 5) return shuffle(own, 8 * index);
    if (log2_size == 3) return index == 0 ? own : hint(list, 0, 0, lane_cell() % 4);
    if (index == 0)
      return reference_of(list) == 1 ? spanning(singles.lists[0], job_.distances[0][0], 1) : own;
    if (index == 1) {
      const MotionVector vector = temporal(4, list, reference_of(list));
      return vector.used() ? moved(vector, 0, 0) : MotionVector::of(0, 0, reference_of(list));
    }
    const int side = index % 2 == 0 ? -1 : 1;
    return hint(list, index < 4 ? side : 0, index < 4 ? 0 : side);
  }

  /// The state of one search, whose steps each try a vector.
  struct Descent {
    MotionVector best;
    BitsQ4 cost = INT32_MAX;
    BitsQ4 bits = 0;
    BitsQ4 own_error = 0;
  };

  /// Tries `starts` vectors, and then rounds of five: the four beside the best, and the corner between the
  /// better two. The rounds' steps start at `step` and halve.
  template <class Start>
  VPIPE_DEVICE Descent descend(int log2_size, int list, const typename Pricer::Target& target, bool wanted,
                               Motion predictors, int starts, Start start, int step, int rounds) const {
    Descent descent{};
    MotionVector centre{};
    int slopes[2] = {};
#pragma unroll 1
    for (int index = 0;; ++index) {
      const int place = index < starts ? -1 : (index - starts) % 5;
      if (place == 0) {
        const bool has_settled = index > starts && step == 1 && !any(wanted && descent.best != centre);
        if (index > starts) rounds -= step == 1 ? 1 : 0;
        if (index > starts) step = maximum(step / 2, 1);
        if (has_settled || (rounds <= 0 && step == 1)) return descent;
        centre = descent.best;
      }
      const int sign = place % 2 == 0 ? -step : step;
      const MotionVector vector =
          place < 0    ? start(index)
          : place == 4 ? moved(centre, slopes[0] > 0 ? step : -step, slopes[1] > 0 ? step : -step)
                       : moved(centre, place < 2 ? sign : 0, place < 2 ? 0 : sign);
      if (index > 0 && place < 0 && !any(wanted && vector != descent.best)) continue;
      const BitsQ4 bits = minimum(difference_bits(vector, predictors.lists[0].x(), predictors.lists[0].y()),
                                  difference_bits(vector, predictors.lists[1].x(), predictors.lists[1].y()));
      const BitsQ4 error = pricer_.error(target, with_vector(Motion::none(), list, vector));
      const BitsQ4 cost = square_sum(error, log2_size) + bits;
      if (place == 0 || place == 1) slopes[0] = place == 0 ? cost : slopes[0] - cost;
      if (place == 2 || place == 3) slopes[1] = place == 2 ? cost : slopes[1] - cost;
      if (cost < descent.cost) descent = {vector, cost, bits, error};
    }
  }

  /// Two likely predictors of a block's vector. They take the places of a motion's lists.
  VPIPE_DEVICE Motion predictors(int log2_size, int list, const Found& macroblock) const {
    const Motion beside{
        {log2_size == 3 ? macroblock.singles.in(list) : hint(list, -1, 0), hint(list, 0, -1)}};
    return shuffle(beside, lane() & -lanes_in(log2_size));
  }

  /// Searches each list alone, and then each again beside the other's prediction.
  VPIPE_DEVICE Found search(int log2_size, const Found& macroblock, bool wanted) const {
    Found found{Motion::none(), Motion::none(), Motion::none(), INT32_MAX, 0};
    Motion pair = Motion::none();
    BitsQ4 other_bits = 0;
    Motion single = Motion::none();
    const int turns = lists_ == 1 ? 1 : log2_size == 3 ? 3 : job_.effort.search_turns;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
      const int list = turn % 2;
      const bool bi = turn >= 2;
      const int starts = bi ? 1 : log2_size == 5 ? 4 : log2_size == 3 ? 2 : job_.effort.search_starts;
      const bool is_rough = !bi && log2_size == 4 &&
                            (job_.lossless || job_.look_ahead_blocks == nullptr || reference_of(list) == 1);
      const Descent descent = descend(
          log2_size, list, pricer_.aim(bi ? with_vector(pair, list, MotionVector::none()) : Motion::none()),
          wanted, predictors(log2_size, list, macroblock), starts,
          [&](int index) { return bi ? pair.in(list) : start(log2_size, list, index, macroblock, pair); },
          is_rough ? 4 : 1, bi ? 1 : job_.effort.search_rounds);
      pair = with_vector(pair, list, descent.best);
      if (!bi) found.singles = pair;
      if (const BitsQ4 cost = descent.cost + (bi ? other_bits : 0); cost < found.cost) {
        found.best = bi ? pair : with_vector(Motion::none(), list, descent.best);
        found.cost = cost;
        found.own_error = descent.own_error;
      }
      if (!bi) single = found.best;
      other_bits = descent.bits;
    }
    found.second = select(found.best.is_bi(), single, pair);
    return found;
  }

  /// Takes each entry's costs in the four parts of a square, and the sum of what each part costs at best.
  VPIPE_DEVICE CostTable::Outlook outlook(const BitsQ4 (&parts)[4], BitsQ4 divided) const {
    const auto least = [](BitsQ4 cost) { return static_cast<BitsQ4>(simt::warp_min(cost)); };
    return {{least(parts[0] + parts[1] + parts[2] + parts[3]),
             least(parts[0] + parts[1]) + least(parts[2] + parts[3]),
             least(parts[0] + parts[2]) + least(parts[1] + parts[3])},
            divided + kDivisionBits};
  }

  /// Notes the entry that suits the whole quadrant, what dividing it may bring, and a guess at each cell's
  /// motion.
  VPIPE_DEVICE void sum_up() {
    const int entry = minimum(lane(), table_.count - 1);
    BitsQ4 macroblocks[4];
    BitsQ4 divided = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      BitsQ4 cells[4];
      BitsQ4 apart = 0;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        cells[k] = table_.costs[4 * i + k][entry].coded;
        apart += static_cast<BitsQ4>(simt::warp_min(cells[k])) + job_.effort.least_unit_bits;
      }
      const CostTable::Outlook own = outlook(cells, apart);
      if (lane() == 0) table_.outlooks[i] = own;
      macroblocks[i] = cells[0] + cells[1] + cells[2] + cells[3];
      divided += best_outlook(own, job_.effort);
    }
    const CostTable::Outlook all = outlook(macroblocks, divided);
    const int whole = cheapest(macroblocks[0] + macroblocks[1] + macroblocks[2] + macroblocks[3]).lane;
    int guess = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int own = cheapest(macroblocks[i] + (lane() == whole ? 0 : kOwnGuessBits)).lane;
      guess = i == lane_cell() / 4 ? own : guess;
    }
    if (lane() == 0) {
      table_.outlooks[4] = all;
      table_.best = table_.motions[whole];
      table_.searched = table_.count;
    }
    if (pricer_.inside() && lane() % 2 == 0)
      job_.guesses[job_.grid.cell_at(pricer_.corner())] = table_.motions[guess];
  }

  const PictureJob& job_;
  Point corner_;
  CostTable& table_;
  Pricer pricer_;
  int lists_;
};

template <class Pricer>
struct SearchMotion {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 16;
  using Shared = CostTable;

  static constexpr int blocks(const PictureJob& job) {
    return blocks_with<Pricer>(job, job.grid.quadrants());
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int quadrant, Shared& table) {
    const Point corner = job.grid.quadrant_corner(quadrant);
    if (!job.grid.contains(corner)) return;
    QuadrantSearch<Pricer>(job, corner, table).run();
    simt::sync_warp();
    copy_table(table, simt::global(job.tables)[quadrant]);
  }
};

}  // namespace

void search_motion(const Pictures& pictures) {
  launch(SearchMotion<LossyPricer>{}, &StageTimes::decide_us, pictures);
  launch(SearchMotion<LosslessPricer>{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::hevc
