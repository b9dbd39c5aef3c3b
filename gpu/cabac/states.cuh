#pragma once

// Finds the probability state that each bin meets (9.3.1.1, 9.3.4.2).
//
// Contexts do not depend on each other, so a tile's bins are sorted by context, and a thread follows each
// context's chain, four bins to a step. The chain's first state has to come from the tile before. But updates
// keep the states in their order, from surest of 0 to surest of 1. So if those two extremes end in the same
// state, every start does, and the next tile can be told before this one knows its own start. A chain
// that is too short for that passes on its bins instead, and a later tile joins those of several.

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
  VPIPE_DEVICE void run(Bin* bins, int count, int state, const StateRelay& relay) {
    const Chain chain = sort(bins, count);
    static_assert(sizeof(StateSteps) == sizeof(Words4) * kCoderThreads);
    const Words4 some_steps = reinterpret_cast<const Words4*>(&kStateSteps)[simt::thread()];
    simt::sync_block();
    reinterpret_cast<Words4*>(&steps)[simt::thread()] = some_steps;
    if (simt::thread() < kContexts) pass_bins(chain, state >= 0, relay);
    simt::sync_block();
    resolve(chain, state, relay);
    simt::sync_block();
#pragma unroll 4
    for (int i = simt::thread(); i < count; i += kCoderThreads) {
      if (const int bin = bins[i]; bin >= kSorted) bins[i] = sorted[bin - kSorted];
    }
    simt::sync_block();
  }

 private:
  struct Chain {
    int first;
    int count;
  };

  /// While the chains are followed, a bin that has a context is this plus its place in `sorted`.
  static constexpr int kSorted = 1 << 15;
  /// No fewer bins can bring the extreme states together.
  static constexpr int kFewestToConverge = 40;

  /// Block-wide. Returns the chain of this thread's context.
  VPIPE_DEVICE Chain sort(Bin* bins, int count) {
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
    for_own_bins([&](int i, int bin, int rank) {
      if (bin / 2 == kTerminate) bins[i] = 2 * 63;
      if (bin / 2 >= kContexts) return;
      const int place = own_places[bin / 2] + rank;
      sorted[place] = bin % 2;
      bins[i] = kSorted + place;
    });
    return chain;
  }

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

  /// Four of a chain's bins, the first in the lowest bit.
  static constexpr int nibble_of(Word values) {
    return static_cast<int>((values & 0x01010101) * 0x01020408 >> 24);
  }

  VPIPE_DEVICE Word step(int state, Word values) const {
    return steps.after[state][nibble_of(values)];
  }

  /// No history may reach back past the start of a slice.
  VPIPE_DEVICE void pass_bins(Chain chain, bool starts_slice, const StateRelay& relay) const {
    if (starts_slice || chain.count > StateRelay::kMostBins) return relay.withhold_bins();
    std::uint64_t pieces[2] = {};
#pragma unroll
    for (int piece = 0; piece < 2; ++piece) {
      const std::uint8_t* values = sorted + chain.first + History::kPiece * piece;
      const int count = clamp(chain.count - History::kPiece * piece, 0, History::kPiece);
#pragma unroll 1
      for (int i = 0; i < count; i += 4)
        pieces[piece] |= static_cast<std::uint64_t>(nibble_of(word_at(values + i))) << i;
      pieces[piece] &= (std::uint64_t{1} << count) - 1;
    }
    relay.pass_bins(chain.count, pieces);
  }

  /// Warp-wide. Other tiles may wait for the state that a chain passes on, so it is sent as early as it can
  /// be.
  VPIPE_DEVICE void resolve(Chain chain, int state, const StateRelay& relay) {
    const bool has_context = simt::thread() < kContexts;
    const int converged = converged_end(chain);
    if (converged >= 0) relay.pass_state(converged);
    simt::sync_warp();
    if (any(state < 0)) state = find_start(has_context, relay);
    if (has_context && converged < 0) relay.pass_state(follow(chain, state));
    simt::sync_warp();
    if (converged >= 0) follow(chain, state);
  }

  /// Warp-wide. The lanes wait together, so that they follow their histories together.
  VPIPE_DEVICE int find_start(bool has_context, const StateRelay& relay) const {
    if (!any(has_context)) return 0;
    History history;
    if (has_context) history = relay.look_back();
    simt::sync_warp();
    const int state = history.start >= 0 || history.length >= kFewestToConverge ? end_of(history) : -1;
    const bool waits = has_context && state < 0;
    simt::sync_warp();
    if (waits) history.start = relay.await_state(history.distance);
    simt::sync_warp();
    return waits ? end_of(history) : state;
  }

  /// The least and the greatest state that a context can be in, after each bin of the last step.
  struct Bounds {
    Word low = (2U * 62) << 24;
    Word high = (2U * 62 + 1) << 24;

    VPIPE_DEVICE void take(const StateSteps& steps, int nibble) {
      low = steps.after[low >> 24][nibble];
      high = steps.after[high >> 24][nibble];
    }

    /// The state after the last of `count` bins, or -1 if the bounds have not met.
    VPIPE_DEVICE int state(int count) const {
      const int last = (count - 1) & 3;
      return sample_of(low, last) == sample_of(high, last) ? sample_of(low, last) : -1;
    }
  };

  /// The state after a history, or -1 if that depends on a start that is not known.
  VPIPE_DEVICE int end_of(const History& history) const {
    Bounds bounds;
    if (history.start >= 0) bounds.low = bounds.high = static_cast<Word>(history.start) << 24;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      std::uint64_t bits = history.bits[word];
#pragma unroll 1
      for (int i = minimum(history.length - 64 * word, 64); i > 0; i -= 4, bits >>= 4)
        bounds.take(steps, static_cast<int>(bits & 15));
    }
    return bounds.state(history.length);
  }

  /// The state in which the chain ends from any start, or -1 if its last bins do not settle that.
  VPIPE_DEVICE int converged_end(Chain chain) const {
    constexpr int kMost = 256;  // If this many have not, more seldom do.
    if (chain.count < kFewestToConverge) return -1;
    const Word* words = &word_at(sorted + chain.first);
    Bounds bounds;
#pragma unroll 4
    for (int i = maximum(chain.count - kMost, 0) / 4; 4 * i < chain.count; ++i)
      bounds.take(steps, nibble_of(words[i]));
    return bounds.state(chain.count);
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
