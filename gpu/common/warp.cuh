#pragma once

#include <cstdint>
#include <cstring>
#include <simt.cuh>

namespace vpipe::gpu {

VPIPE_DEVICE int lane() { return simt::thread() % 32; }
VPIPE_DEVICE int warp() { return simt::thread() / 32; }

VPIPE_DEVICE bool any(bool vote) { return simt::ballot(vote) != 0; }

/// The index of the highest bit that is set; -1 for 0.
VPIPE_DEVICE int highest_bit(std::uint32_t value) { return 31 - simt::leading_zeros(value); }

template <class To, class From>
VPIPE_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

/// Any record of whole words, from another lane.
template <class T>
VPIPE_DEVICE T shuffle(const T& value, int from) {
  struct Words {
    int word[sizeof(T) / 4];
  };
  auto words = bit_cast<Words>(value);
#pragma unroll
  for (int& word : words.word) word = simt::shuffle(word, from);
  return bit_cast<T>(words);
}

/// Costs that are compared across lanes saturate here, to leave room for an index.
inline constexpr int kMaxCost = (1 << 27) - 1;

struct Cheapest {
  int cost;
  int lane;
};

/// Of equal costs, the lowest lane's. No cost may be negative.
VPIPE_DEVICE Cheapest cheapest(int cost) {
  const std::uint32_t key = simt::warp_min(static_cast<std::uint32_t>(cost < kMaxCost ? cost : kMaxCost) << 5 | lane());
  return {static_cast<int>(key >> 5), static_cast<int>(key & 31)};
}

}  // namespace vpipe::gpu
