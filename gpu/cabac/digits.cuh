#pragma once

// The coded picture as one long sum, to which any thread may add at any time.

#include "gpu/warp/bits.cuh"

namespace vpipe::gpu {

/// Each word holds a digit of 16 bits. Carries collect above it, and the top bits hold the place of a stop
/// bit, plus 1.
struct Digits {
  static constexpr int kStopShift = 27;

  std::uint32_t* words;

  VPIPE_DEVICE void add(int position, Code code) const {
    const int end = position + code.length;
    const std::uint64_t placed = std::uint64_t{code.value} << (-end & 15);
#pragma unroll
    for (int i = 0; i < 3; ++i) add_to((end - 1) / 16 - i, placed >> 16 * i & 0xffff);
  }

  VPIPE_DEVICE void add_to(int digit, std::uint32_t value) const {
    if (value != 0) simt::atomic_add(reinterpret_cast<int*>(words + digit), static_cast<int>(value));
  }

  /// This bit of the sum will be 1, whatever is added to it. No carry may come from below it.
  VPIPE_DEVICE void set_stop_bit(int position) const {
    add_to(position / 16, (16U - position % 16) << kStopShift);
  }

  /// A digit plus the carries that the next has collected, once all terms are in. The result carries at most
  /// 1 more.
  VPIPE_DEVICE std::uint32_t gathered(int digit) const {
    const std::uint32_t word = words[digit];
    return ((word & 0xffff) | 1U << (word >> kStopShift) >> 1) +
           (words[digit + 1] % (1U << kStopShift) >> 16);
  }
};

}  // namespace vpipe::gpu
