#pragma once

// Finds the probability state that each bin meets (9.3.1.1, 9.3.4.2).
//
// Contexts do not depend on each other, so a tile's bins are sorted by context, and a thread follows each
// context's chain, four bins to a step. The chain's first state has to come from the tile before. But updates
// keep the states in their order, from surest of 0 to surest of 1. So if those two extremes end in the same
// state, every start does, and the next tile can be told before this one knows its own start.

#include "gpu/cabac/relay.cuh"
#include "gpu/warp/block_scan.cuh"

namespace vpipe::gpu {

static_assert(kCoderThreads > kContexts);

/// A state packs pStateIdx above valMPS. The table is indexed by a state and four bins, the first in the
/// lowest bit, and has a byte for the state after each bin.
struct alignas(16) StateSteps {
  Word after[128][16];
};

constexpr StateSteps all_state_steps() {
  StateSteps steps{};
  for (int i = 0; i < 128 * 16; ++i) {
    int index = i / 32;
    int most_probable = i / 16 % 2;
    for (int k = 0; k < 4; ++k) {
      const bool expected = (i >> k & 1) == most_probable;
      if (!expected && index == 0) most_probable ^= 1;
      index = expected ? maximum(index, minimum(index + 1, 62)) : state_after_lps(index);
      steps.after[i / 16][i % 16] |= static_cast<Word>(2 * index + most_probable) << 8 * k;
    }
  }
  return steps;
}

VPIPE_TABLE StateSteps kStateSteps = all_state_steps();

/// The state that a context with the values `m` and `n` has at the start of a slice.
constexpr int initial_state(int m, int n, int qp) {
  const int state = clamp((m * qp >> 4) + n, 1, 126);
  return state <= 63 ? 2 * (63 - state) : 2 * (state - 64) + 1;
}

/// Follows the contexts through one tile. This struct is its shared memory.
struct StateResolver {
  static constexpr int kWarps = kCoderThreads / 32;
  static constexpr int kRounds = kTileBins / kCoderThreads;

  union {
    /// For each context, first how many bins each warp has, and then where they go in `sorted`.
    std::uint16_t places[kWarps][kContexts + 1];
    StateSteps steps;  ///< A copy of `kStateSteps`, once the bins are sorted.
  };
  alignas(4) std::uint8_t sorted[kTileBins + 4 * kContexts];
  BlockScan<int, kCoderThreads> scan;

  /// Block-wide. Replaces each bin that has a context with its pStateIdx, above a bit that says whether it is
  /// the less probable value. `state` is that of this thread's context, or -1 if the tile before has to send
  /// it.
  VPIPE_DEVICE void run(Bin* bins, int count, int state, const Relay& relay, bool passes_on) {
    const int rounds = divide_up(count, kCoderThreads);
    const int first = 32 * rounds * warp() + lane();
    std::uint16_t* const own_places = places[warp()];
    for (int i = lane(); i < kContexts; i += 32) own_places[i] = 0;
    int ranks[kRounds];
    const auto for_own_bins = [&](auto visit) {
#pragma unroll
      for (int round = 0; round < kRounds; ++round) {
        const int i = first + 32 * round;
        if (round < rounds) visit(i, i < count ? bins[i] : 0xffff, ranks[round]);
      }
    };
    for_own_bins([&](int, int bin, int& rank) { rank = count_in(own_places, minimum(bin / 2, kContexts)); });
    simt::sync_block();
    const Chain chain = place_chains();
    simt::sync_block();
    for_own_bins([&](int, int bin, int& rank) {
      if (bin / 2 < kContexts) sorted[rank += own_places[bin / 2]] = bin % 2;
    });
    static_assert(sizeof(StateSteps) == sizeof(Words4) * kCoderThreads);
    const Words4 some_steps = reinterpret_cast<const Words4*>(&kStateSteps)[simt::thread()];
    simt::sync_block();
    reinterpret_cast<Words4*>(&steps)[simt::thread()] = some_steps;
    simt::sync_block();
    resolve(chain, state, relay, passes_on);
    simt::sync_block();
    for_own_bins([&](int i, int bin, int rank) {
      if (!is_bypass(bin)) bins[i] = bin / 2 == kTerminate ? 2 * 63 : sorted[rank];
    });
    simt::sync_block();
  }

 private:
  struct Chain {
    int first;
    int count;
  };

  /// Warp-wide. Returns how many of the warp's earlier bins have this one's context.
  static VPIPE_DEVICE int count_in(std::uint16_t* counts, int context) {
    const std::uint32_t peers = simt::match(context);
    simt::sync_warp();
    const int rank = counts[context] + simt::population(peers & ((1U << lane()) - 1));
    simt::sync_warp();
    if (peers >> lane() == 1) counts[context] = rank + 1;
    return rank;
  }

  /// Places the contexts' chains in `sorted`, each in whole words, and returns this thread's.
  VPIPE_DEVICE Chain place_chains() {
    const int context = simt::thread();
    int count = 0;
    for (int i = 0; i < kWarps && context < kContexts; ++i) count += places[i][context];
    const Chain chain{scan((count + 3) & ~3, Add{}).before, count};
    for (int i = 0, next = chain.first; i < kWarps && count > 0; ++i) {
      const int own = places[i][context];
      places[i][context] = next;
      next += own;
    }
    return chain;
  }

  /// Warp-wide. Other tiles wait for the state that a chain passes on, so it is sent as early as it can be.
  VPIPE_DEVICE void resolve(Chain chain, int state, const Relay& relay, bool passes_on) {
    const bool has_context = simt::thread() < kContexts;
    const int converged = state < 0 && passes_on ? converged_end(chain) : -1;
    if (converged >= 0) relay.pass_state(converged);
    const bool urgent = passes_on && converged < 0;
    for (bool waits = has_context; any(waits);) {
      if (waits && state < 0) state = relay.poll_state();
      if (waits && state >= 0 && urgent) relay.pass_state(follow(chain, state));
      waits = waits && state < 0;
      if (waits) simt::spin();
    }
    if (has_context && !urgent) follow(chain, state);
  }

  VPIPE_DEVICE Word step(int state, Word values) const {
    return steps.after[state][(values & 0x01010101) * 0x01020408 >> 24];
  }

  /// The state in which the chain ends from any start, or -1 if its last bins do not settle that.
  VPIPE_DEVICE int converged_end(Chain chain) const {
    constexpr int kFewest = 40;  // No fewer bins can bring the extremes together.
    constexpr int kMost = 256;   // If this many have not, more seldom do.
    if (chain.count < kFewest) return -1;
    const Word* words = &word_at(sorted + chain.first);
    Word low = (2U * 62) << 24;
    Word high = (2U * 62 + 1) << 24;
#pragma unroll 4
    for (int i = maximum(chain.count - kMost, 0) / 4; 4 * i < chain.count; ++i) {
      low = step(low >> 24, words[i]);
      high = step(high >> 24, words[i]);
    }
    const int last = (chain.count - 1) % 4;
    return sample_of(low, last) == sample_of(high, last) ? sample_of(low, last) : -1;
  }

  /// Replaces each of the chain's bins with the state that it meets, and returns the state after the last.
  VPIPE_DEVICE int follow(Chain chain, int state) {
    if (chain.count == 0) return state;
    Word* words = &word_at(sorted + chain.first);
    Word after = 0;
    Word values = words[0];
#pragma unroll 4
    for (int i = 0; 4 * i < chain.count; ++i) {
      const Word next = words[4 * i + 4 < chain.count ? i + 1 : i];
      after = step(state, values);
      words[i] = (after << 8 | state) ^ (values & 0x01010101);
      state = static_cast<int>(after >> 24);
      values = next;
    }
    return sample_of(after, (chain.count - 1) % 4);
  }
};

}  // namespace vpipe::gpu
