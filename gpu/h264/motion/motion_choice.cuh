#pragma once

// One macroblock's turn in a motion pass: it tries what its neighbours now hold and predict, and chooses
// again.

#include "gpu/h264/motion/mode_decision.cuh"
#include "gpu/h264/motion/motion_search.cuh"
#include "gpu/h264/motion/rows.cuh"

namespace vpipe::gpu::h264 {

/// At a high QP, relaxation cannot smooth the look-ahead's field enough, and vectors are most of the bits. So
/// such a macroblock starts with no motion, and has the look-ahead's vector as a candidate.
VPIPE_DEVICE bool starts_from_zero(const PictureJob& job, int index) {
  return !job.effort.sweeps() && qp_at(job, index) >= kZeroStartQp;
}

/// Every call is warp-wide. This struct is its shared memory.
template <int kLists>
struct MotionChooser {
  using Tried = Vectors<kLists>;

  Neighbourhood<kLists> around;
  typename Candidates<kLists>::Table table;

  static VPIPE_DEVICE SearchState<kLists>& state_of(const PictureJob& job, const MbPosition& pos) {
    return search_records<SearchState<kLists>>(job)[pos.index];
  }

  /// Whether a quadrant on the rim, or the first of the macroblock below and to the left, is not as `seen`.
  VPIPE_DEVICE bool differs_from(const Tried& seen) const {
    constexpr std::uint32_t kLanes = 0b00011010'00100100'00100100'00111100;
    return any((kLanes >> lane() & 1) != 0 && seen != around.lane_cell());
  }

  /// A turn in which the macroblock searches, which is its first unless it `resumes`. `field` is null unless
  /// its successors count.
  VPIPE_DEVICE void search(const PictureJob& job, const MbPosition& pos, const FieldEntry* field,
                           bool resumes, IntegerSearch& integer_search, FieldEntry& out) {
    const Matcher<kLists> matcher(job, pos);
    const Tried guess = select(resumes, Tried::none(), first_guess(job, pos, matcher));
    around.predict_whole(matcher.col_zero);
    Candidates<kLists> candidates(table);
    if (resumes) {
      candidates.fetch(state_of(job, pos));
      simt::sync_warp();
      candidates.make_room(job.effort.later_tries);
    }
    candidates.add(select(guess.inter(), guess, from_neighbours(job.effort)), matcher);
    MotionSearch<kLists>(job, pos, matcher, around, resumes).run(integer_search, candidates);
    decide(job, pos, field, matcher, candidates, out);
  }

  /// A turn in a later pass, which tries only what the neighbours offer.
  VPIPE_DEVICE void relax(const PictureJob& job, const MbPosition& pos, const FieldEntry* field,
                          FieldEntry& out) {
    const Matcher<kLists> matcher(job, pos);
    Candidates<kLists> candidates(table);
    candidates.fetch(state_of(job, pos));
    around.predict_whole(matcher.col_zero);
    if (stays(job, field[pos.index].cost, matcher)) return;
    candidates.make_room(6);
    candidates.add(from_neighbours(job.effort), matcher, job.effort.later_tries);
    decide(job, pos, field, matcher, candidates, out);
  }

  /// The macroblock's last turn, once its predecessors have had theirs. `load_neighbourhood`
  /// fills `around`, and may wait for them.
  template <class Trial, class Load>
  VPIPE_DEVICE Decision<kLists> sweep(const PictureJob& job, const MbPosition& pos, Trial& trial,
                                      Load load_neighbourhood) {
    const FieldEntry& earlier = simt::global(job.fields[0])[pos.index];
    const Decision<kLists> kept{earlier.motion.at<kLists>(lane() % 4), earlier.cost};
    const IntraEstimate intra = simt::global(job.intra_estimates)[pos.index];
    const Matcher<kLists> matcher(job, pos);
    Candidates<kLists> candidates(table);
    candidates.fetch(state_of(job, pos));
    const Successors next = Successors::of(job, pos, job.effort.charges() ? job.fields[0] : nullptr);
    trial.start(job, pos, matcher.source);
    load_neighbourhood();
    around.predict_whole(matcher.col_zero);
    if (stays(job, kept.cost, matcher)) return kept;
    candidates.make_room(job.effort.later_tries);
    candidates.add(from_neighbours(job.effort), matcher, job.effort.later_tries, trial);
    ModeDecision<kLists> decision(candidates, around, matcher);
    if (job.effort.charges()) decision.charge(next);
    Decision<kLists> best = decision.whole();
    if (best.cost >= matcher.model.price(job.effort.partition_floor))
      decision.try_splits(best, Shapes::like(kept.shape()));
    decision.try_intra(intra_cost(job, intra, matcher.model), best);
    return best;
  }

 private:
  /// Whether its last choice, of this `cost`, is what a skip now infers, and too cheap to choose again.
  VPIPE_DEVICE bool stays(const PictureJob& job, int cost, const Matcher<kLists>& matcher) const {
    return cost < matcher.model.price(job.effort.stay_floor) && around.moves_as_inferred(matcher.col_zero);
  }

  /// Gives some of the lanes a candidate each: what is inferred, what is predicted, what the quadrants
  /// that touch the macroblock hold, and with `every_mode` each of its own lists alone.
  VPIPE_DEVICE Tried from_neighbours(const Effort& effort) const {
    constexpr std::uint32_t kTouching = 0b00011000'00111100'00111100'00111000;
    const Tried predicted = around.predicted[0];
    const Tried cell = lane() == 0 ? around.inferred : around.lane_cell();
    if (lane() == 0 || (kTouching >> lane() & 1) != 0) return cell;
    if (lane() == 1) return predicted;
    if (kLists == 2 && lane() / 2 == 7 && effort.every_mode) return around.own(0).only(lane() % 2);
    return select(kLists == 2 && lane() / 2 == 3, predicted.only(lane() % 2), Tried::none());
  }

  /// Gives candidates to lanes that `from_neighbours` leaves free: no motion, also in a long-term reference,
  /// and what the block search or the look-ahead found.
  static VPIPE_DEVICE Tried first_guess(const PictureJob& job, const MbPosition& pos,
                                        const Matcher<kLists>& matcher) {
    if (lane() == 31) return {};
    if (job.look_ahead_blocks == nullptr) {
      if (lane() == 29 && job.has_long_term) return Tried::of([](int) { return MotionVector::of(0, 0, 1); });
      // It is in samples of the half-size picture.
      const Displacement coarse = job.costs[pos.index].vector;
      const int y = job.refresh.limited(pos.y, 8 * coarse.y);
      return Tried::of(
          [&](int) { return lane() == 30 ? matcher.legal(8 * coarse.x, y) : MotionVector::none(); });
    }
    if (lane() == 23 && starts_from_zero(job, pos.index)) {
      const MotionVector whole = job.look_ahead_blocks[pos.index].whole[0];
      return Tried::of([&](int) { return matcher.legal(whole.x(), whole.y()); });
    }
    // The macroblock's own cells already hold the look-ahead's 16x16 vector. Its quadrants' vectors are added
    // only if the integer search runs, since that replaces them as the search's starts.
    const int quadrant = lane() - (lane() < 26 ? 24 : 27);
    if (!job.effort.integer_search || lane() < 24 || (lane() >= 26 && lane() < 29)) return Tried::none();
    return Tried::of([&](int list) {
      const MotionVector vector = job.look_ahead_blocks[pos.index].quadrants[list][quadrant];
      return matcher.legal(vector.x(), vector.y());
    });
  }

  /// The intra estimate, plus a charge for each of the eight macroblocks round this one that is intra.
  VPIPE_DEVICE int intra_cost(const PictureJob& job, const IntraEstimate& estimate,
                              const CostModel& model) const {
    constexpr std::uint32_t kOneQuadrantOfEach = 0b00101100'00000000'00100100'00101100;
    const int neighbours =
        simt::population(simt::ballot(around.lane_cell() == Tried::none()) & kOneQuadrantOfEach);
    const int each = job.effort.chain_bits_q2 + (estimate.tries_4x4 != 0 ? kChainSplitBits : 0);
    return estimate.cost + model.price(neighbours * each);
  }

  VPIPE_DEVICE void decide(const PictureJob& job, const MbPosition& pos, const FieldEntry* field,
                           const Matcher<kLists>& matcher, Candidates<kLists>& candidates, FieldEntry& out) {
    const Successors next = Successors::of(job, pos, field);
    const IntraEstimate intra = simt::global(job.intra_estimates)[pos.index];
    candidates.save(state_of(job, pos));
    ModeDecision<kLists> decision(candidates, around, matcher);
    if (field != nullptr) decision.charge(next);
    Decision<kLists> best = decision.whole();
    if (best.cost >= matcher.model.price(job.effort.partition_floor))
      decision.try_splits(best, Shapes::all());
    decision.try_intra(intra_cost(job, intra, matcher.model), best);
    const int skip_gain = job.effort.charges() ? decision.skip_gain(best) : 0;
    best.store(out.motion);
    if (lane() != 0) return;
    out.cost = best.cost;
    out.skip_gain = skip_gain;
  }
};

}  // namespace vpipe::gpu::h264
