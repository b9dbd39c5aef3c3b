#pragma once

// Trellis quantisation for CABAC, a block to a lane. The contexts of a level depend on the levels that follow
// it in scan order, but only through one of eight states (9.3.3.1.3). So the Viterbi algorithm finds the
// block's cheapest levels, given a price for each bin.

#include "gpu/h264/common/bin_prices.hpp"
#include "gpu/h264/entropy/cabac_tables.cuh"
#include "gpu/h264/transform/rd_rounding.cuh"

namespace vpipe::gpu::h264 {

/// State 0 has no level yet. States 1 to 3 have so many levels of 1 and no other, and states 4 to 7 have one
/// to four larger ones. Costs are four times those of `Rounding`, less what no levels at all would cost.
template <int kMostSize>
class Trellis {
 public:
  VPIPE_DEVICE Trellis(const BinPrices& prices, int category, const Rounding& rounding)
      : prices_(prices), contexts_(LevelContexts::of(category)), price_(rounding.price(1) / 4) {}

  /// Turns `size` signed magnitudes in scan order into their levels. The block has none unless they gain more
  /// than `overhead`, which counts against the benefit.
  VPIPE_DEVICE RdCost quantise(int* values, int size, int overhead) {
    std::uint64_t steps[kMostSize];
    RdCost rd{};
#pragma unroll 1
    for (int i = size - 1; i >= 0; --i) {
      const int magnitude = absolute(values[i]);
      rd.uncoded += Rounding::capped_square(magnitude);
      steps[i] = advance(magnitude, flags_at(i, size));
    }
    int best = INT32_MAX;
#pragma unroll
    for (int state = 1; state < kStates; ++state)
      best = minimum(best, kStates * minimum(costs_[state], kFar) + state);
    rd.benefit = maximum(-(base_ + (best >> 3)) / 4 - overhead, 0);
    int state = rd.benefit == 0 ? 0 : best & 7;
#pragma unroll 1
    for (int i = 0; i < size; ++i) {
      const int step = state == 0 ? 0 : static_cast<int>(steps[i] >> 8 * state & 0xff);
      const int level = step % 4 == 0 ? 0 : nearest(absolute(values[i])) + 1 - step % 4;
      state = step / 4;
      rd.bits_q2 += level == 0 ? 0 : Rounding::size_of(level);
      values[i] = values[i] < 0 ? -level : level;
    }
    return rd;
  }

 private:
  static constexpr int kStates = 8;
  /// A path that is this far behind the best is out of the running. It leaves five bits for a step.
  static constexpr int kFar = 1 << 25;
  /// A step is the state that it comes from, above two bits: 0 for no level, 1 for the nearest and 2 for one
  /// less. These are the steps of a position that can have no level.
  static constexpr std::uint64_t kStepsOverZero = 0x1c1814100c080400;

  /// What the flags of one position take, in 64ths of a bit.
  struct Flags {
    int zero;
    int level;
    int last_level;
  };

  static constexpr int nearest(int magnitude) {
    return (magnitude + 32) >> 6;
  }

  VPIPE_DEVICE Flags flags_at(int position, int size) const {
    if (position == size - 1) return {};
    const auto& significant =
        prices_.of[contexts_.significant + (kMostSize == 64 ? kSignificant8x8[position] : position)];
    const auto& last = prices_.of[contexts_.last + (kMostSize == 64 ? kLast8x8[position] : position)];
    return {significant[0], significant[1] + last[0], significant[1] + last[1]};
  }

  /// What a level's magnitude and sign take after `state`.
  VPIPE_DEVICE int bits_q6(int level, int state) const {
    const auto& first = prices_.of[contexts_.magnitude + (state < 4 ? state + 1 : 0)];
    if (level == 1) return 64 + first[0];
    const auto& rest = prices_.of[contexts_.magnitude + 5 + maximum(state - 3, 0)];
    const int end = level <= kLevelPrefix ? rest[0] : 64 + 128 * highest_bit(level - kLevelPrefix);
    return 64 + first[1] + (minimum(level, kLevelPrefix + 1) - 2) * rest[1] + end;
  }

  /// A key is a cost above a step.
  static VPIPE_DEVICE int key_of(int cost, int state, int choice) {
    return 32 * minimum(cost, kFar) + 4 * state + choice;
  }

  VPIPE_DEVICE void try_level(int magnitude, int choice, const Flags& flags, int (&keys)[kStates]) const {
    const int level = nearest(magnitude) + 1 - choice;
    const int error = magnitude - 64 * level;
    const int distortion = 4 * (error * error - Rounding::capped_square(magnitude));
#pragma unroll
    for (int state = 0; state < kStates; ++state) {
      const int bits = (state == 0 ? flags.last_level : flags.level) + bits_q6(level, state);
      const int key = key_of(costs_[state] + distortion + price_ * bits, state, choice);
      int& after_one = keys[state < 3 ? state + 1 : state];
      after_one = minimum(after_one, level == 1 ? key : INT32_MAX);
      int& after_larger = keys[clamp(state + 1, 4, kStates - 1)];
      after_larger = minimum(after_larger, level == 1 ? INT32_MAX : key);
    }
  }

  /// Takes one more position. Returns a byte for the step by which each state is best reached.
  VPIPE_DEVICE std::uint64_t advance(int magnitude, const Flags& flags) {
    if (nearest(magnitude) == 0) {
#pragma unroll
      for (int state = 1; state < kStates; ++state) costs_[state] += price_ * flags.zero;
      return kStepsOverZero;
    }
    int keys[kStates];
#pragma unroll
    for (int state = 0; state < kStates; ++state)
      keys[state] = key_of(costs_[state] + (state == 0 ? 0 : price_ * flags.zero), state, 0);
#pragma unroll 1
    for (int choice = 1; choice <= minimum(nearest(magnitude), 2); ++choice)
      try_level(magnitude, choice, flags, keys);
    int least = keys[0] >> 5;
#pragma unroll
    for (const int key : keys) least = minimum(least, key >> 5);
    base_ += least;
    std::uint64_t steps = 0;
#pragma unroll
    for (int state = 0; state < kStates; ++state) {
      steps |= static_cast<std::uint64_t>(keys[state] & 31) << 8 * state;
      costs_[state] = (keys[state] >> 5) - least;
    }
    return steps;
  }

  const BinPrices& prices_;
  LevelContexts contexts_;
  int price_;  ///< The price of a 64th of a bit.
  int costs_[kStates] = {0, kFar, kFar, kFar, kFar, kFar, kFar, kFar};
  int base_ = 0;  ///< It has been taken from all of `costs_`, to keep them small.
};

}  // namespace vpipe::gpu::h264
