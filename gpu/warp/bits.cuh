#pragma once

#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

/// `value` in `length` bits. Any past 32 are leading zeros.
struct Code {
  std::uint32_t value;
  int length;
};

constexpr Code joined(Code first, Code second) {
  return {first.value << second.length | second.value, first.length + second.length};
}

constexpr int byte_aligned(int position) {
  return (position + 7) & ~7;
}

VPIPE_DEVICE Code ue(int value) {  // 9.1
  return {static_cast<std::uint32_t>(value + 1), 2 * highest_bit(value + 1) + 1};
}

VPIPE_DEVICE Code se(int value) {  // 9.1.1
  return ue(value > 0 ? 2 * value - 1 : -2 * value);
}

struct BitCounter {
  int bits = 0;

  VPIPE_DEVICE void put(Code code) { bits += code.length; }
};

/// Adds bits to cleared words that other threads are writing too.
struct BitPlacer {
  std::uint32_t* words;
  int position;

  VPIPE_DEVICE void put(Code code) {
    position += code.length;
    const int last = (position - 1) >> 5;
    const std::uint64_t placed = std::uint64_t{code.value} << (-position & 31);
    if (const auto high = static_cast<std::uint32_t>(placed >> 32)) simt::atomic_or(&words[last - 1], high);
    if (const auto low = static_cast<std::uint32_t>(placed)) simt::atomic_or(&words[last], low);
  }
};

}  // namespace vpipe::gpu
