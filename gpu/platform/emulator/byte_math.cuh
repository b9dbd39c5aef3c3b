#pragma once

// gpu/platform/cuda/byte_math.cuh in plain C++; that file documents each call.

#include <cstring>

#include "gpu/platform/emulator/simt.cuh"

namespace vpipe::emulator {

/// What one lane holds of the three matrices.
struct Fragments {
  const std::uint32_t* a;
  const std::uint32_t* b;
  int* sums;
};

/// A lane can bring only two ints to a meeting, so they are the halves of the address of its `Fragments`.
inline void multiply_fragments(const Lanes& lows, const Lanes& highs, Lanes& /*results*/) {
  const auto of = [&](int lane) {
    return *std::bit_cast<const Fragments*>(std::array{lows[lane], highs[lane]});
  };
  std::uint8_t rows[16][32];
  std::uint8_t columns[8][32];
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4; ++i)
      std::memcpy(&rows[lane / 4 + 8 * (i % 2)][4 * (lane % 4) + 16 * (i / 2)], of(lane).a + i, 4);
    for (int i = 0; i < 2; ++i) std::memcpy(&columns[lane / 4][4 * (lane % 4) + 16 * i], of(lane).b + i, 4);
  }
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const auto& row = rows[lane / 4 + 8 * (i / 2)];
      of(lane).sums[i] += std::inner_product(row, row + 32, columns[2 * (lane % 4) + i % 2], 0);
    }
  }
}

}  // namespace vpipe::emulator

namespace vpipe::simt {

inline std::uint32_t pack_saturated(const int (&values)[4]) {
  std::uint32_t all = 0;
  for (int i = 0; i < 4; ++i) all |= static_cast<std::uint32_t>(std::clamp(values[i], 0, 255)) << 8 * i;
  return all;
}

inline int add_unsigned_products(std::uint32_t a, std::uint32_t b, int sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<int>((a >> shift & 0xff) * (b >> shift & 0xff));
  return sum;
}

inline void add_matrix_product(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], int (&sums)[4]) {
  const emulator::Fragments own{a, b, sums};
  const auto [low, high] = std::bit_cast<std::array<int, 2>>(&own);
  emulator::meet_warp(low, high, emulator::multiply_fragments);
}

}  // namespace vpipe::simt
