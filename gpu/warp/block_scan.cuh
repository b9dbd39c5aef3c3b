#pragma once

#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

/// An exclusive scan over a block's threads; this struct is its shared memory. `T{}` must be the identity of
/// `combine`, which need not commute.
template <class T, int kThreads>
struct BlockScan {
  struct Result {
    T before;  ///< The lower threads' values, combined.
    T total;
  };

  template <class Combine>
  VPIPE_DEVICE Result operator()(T value, Combine combine) {
    for (int distance = 1; distance < 32; distance *= 2) {
      const T lower = shuffle(value, lane() - distance);
      if (lane() >= distance) value = combine(lower, value);
    }
    const T lower = shuffle(value, lane() - 1);
    simt::sync_block();  // The last use has been read.
    if (lane() == 31) warp_totals[warp()] = value;
    simt::sync_block();
    Result result{};
    for (int i = 0; i < kThreads / 32; ++i) {
      if (i == warp()) result.before = lane() == 0 ? result.total : combine(result.total, lower);
      result.total = combine(result.total, warp_totals[i]);
    }
    return result;
  }

  T warp_totals[kThreads / 32];
};

struct Add {
  template <class T>
  constexpr T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

struct Maximum {
  constexpr int operator()(int a, int b) const { return a > b ? a : b; }
};

}  // namespace vpipe::gpu
