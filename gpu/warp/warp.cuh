#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include "gpu/platform/simt.cuh"

namespace vpipe::gpu {

VPIPE_DEVICE int lane() {
  return simt::thread() & 31;
}
VPIPE_DEVICE int warp() {
  return simt::thread() >> 5;
}

/// Warp-wide: `warp()`, in a way that shows the compiler that the lanes agree. What follows from it then
/// takes one register for the warp rather than one for each lane, and branches on it cannot diverge.
VPIPE_DEVICE int uniform_warp() {
  return simt::shuffle(warp(), 0);
}

VPIPE_DEVICE int half_warp() {
  return lane() / 16;
}

VPIPE_DEVICE bool any(bool vote) {
  return simt::ballot(vote) != 0;
}

/// The index of the highest bit that is set; -1 for 0.
VPIPE_DEVICE int highest_bit(std::uint32_t value) {
  return 31 - simt::leading_zeros(value);
}

/// The index of the lowest bit that is set; -1 for 0.
VPIPE_DEVICE int lowest_bit(std::uint32_t value) {
  return highest_bit(value & -value);
}

/// Clears the highest bit of `mask`, and returns its index.
VPIPE_DEVICE int take_last(std::uint32_t& mask) {
  const int index = highest_bit(mask);
  mask ^= 1U << (index & 31);
  return index;
}

template <class To, class From>
VPIPE_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T>
struct WordsOf {
  int word[sizeof(T) / 4];
};

/// `first ? a : b` for a record of whole words. The operator picks an address, and so takes both out of
/// registers.
template <class T>
VPIPE_DEVICE T select(bool first, const T& a, const T& b) {
  auto words = bit_cast<WordsOf<T>>(a);
  const auto other = bit_cast<WordsOf<T>>(b);
#pragma unroll
  for (std::size_t i = 0; i < sizeof(T) / 4; ++i) {
    if (!first) words.word[i] = other.word[i];
  }
  return bit_cast<T>(words);
}

/// Fetches any record of whole words from another lane.
template <class T>
VPIPE_DEVICE T shuffle(const T& value, int from) {
  auto words = bit_cast<WordsOf<T>>(value);
#pragma unroll
  for (int& word : words.word) word = simt::shuffle(word, from);
  return bit_cast<T>(words);
}

template <class Visit, int... kIndices>
VPIPE_DEVICE void for_each_index(Visit visit, std::integer_sequence<int, kIndices...> /*indices*/) {
  (visit(std::integral_constant<int, kIndices>{}), ...);
}

/// A loop whose index is a constant expression, so that tables fold into the instructions.
template <int kCount, class Visit>
VPIPE_DEVICE void for_each_index(Visit visit) {
  for_each_index(visit, std::make_integer_sequence<int, kCount>{});
}

/// Costs that are compared across lanes saturate here, to leave room for an index.
inline constexpr int kMaxCost = (1 << 27) - 1;

struct Cheapest {
  int cost;
  int lane;
};

/// Warp-wide. Of equal costs, the lowest lane's wins. No cost may be negative.
VPIPE_DEVICE Cheapest cheapest(int cost) {
  const std::uint32_t key =
      simt::warp_min(static_cast<std::uint32_t>(cost < kMaxCost ? cost : kMaxCost) << 5 | lane());
  return {static_cast<int>(key >> 5), static_cast<int>(key & 31)};
}

}  // namespace vpipe::gpu
