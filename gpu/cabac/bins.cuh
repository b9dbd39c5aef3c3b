#pragma once

// The two sinks of a syntax element's bins. A binariser runs once to count them, and again to write them.

#include "gpu/cabac/bin.hpp"
#include "gpu/cabac/tables.cuh"
#include "gpu/warp/bits.cuh"

namespace vpipe::gpu {

struct BinCounter {
  int count = 0;
  int merged = 0;  ///< How many bins a `Bin` of several bypass bins hides from `count`.

  VPIPE_DEVICE void put(int /*context*/, bool /*value*/) { ++count; }
  VPIPE_DEVICE void unary(int /*context*/, int value, int most) { count += minimum(value + 1, most); }
  VPIPE_DEVICE void sign(bool /*negative*/) { ++count; }

  VPIPE_DEVICE void bypass(Code code) {
    count += divide_up(code.length, kMaxBypassRun);
    merged += code.length - divide_up(code.length, kMaxBypassRun);
  }
};

struct BinWriter {
  Bin* next;

  VPIPE_DEVICE void put(int context, bool value) { *next++ = context_bin(context, value); }

  /// 9.3.2.2: `value` ones and a zero, cut off after `most` bins.
  VPIPE_DEVICE void unary(int context, int value, int most) {
    const int count = minimum(value + 1, most);
#pragma unroll 1
    for (int first = 0; first < count; first += 4) {
#pragma unroll
      for (int i = first; i < first + 4; ++i) {
        if (i < count) next[i] = context_bin(context, i < value);
      }
    }
    next += count;
  }

  VPIPE_DEVICE void sign(bool negative) {
    *next++ = bypass_bins(1, negative ? 1 : 0);
  }

  VPIPE_DEVICE void bypass(Code code) {
#pragma unroll 1
    for (int rest = code.length; rest > 0;) {
      const int run = minimum(rest, kMaxBypassRun);
      rest -= run;
      *next++ = bypass_bins(run, code.value >> rest & ((1 << run) - 1));
    }
  }
};

/// 9.3.2.3: the Exp-Golomb code of order `k` for `excess`, unless that is negative, followed by a sign.
VPIPE_DEVICE Code suffix_and_sign(int excess, int k, bool negative) {
  const std::uint32_t sign = negative ? 1 : 0;
  if (excess < 0) return {sign, 1};
  const int bits = highest_bit(excess + (1 << k));
  const std::uint32_t ones = (1U << (bits - k)) - 1;
  return {(ones << (bits + 1) | (excess + (1 << k) - (1 << bits))) << 1 | sign, 2 * bits - k + 2};
}

}  // namespace vpipe::gpu
