#pragma once

// gpu/platform/cuda/simt.cuh in plain C++; that file documents each call.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <functional>
#include <numeric>

#include "gpu/platform/emulator/block.hpp"

// CUDA's own keywords.
#define __global__
#define __launch_bounds__(...)
#define __shared__ static thread_local  // A block stays on one host thread.

#define VPIPE_DEVICE inline
#define VPIPE_TABLE static const
#define VPIPE_UNIFORM_TABLE static const

namespace vpipe::emulator {
cudaError_t launch(std::function<void()> kernel, int blocks_x, int blocks_y, int threads,
                   cudaStream_t stream);
}

namespace vpipe::simt {

using emulator::Lanes;

inline int thread() {
  return emulator::position.thread;
}
inline int block_x() {
  return emulator::position.block_x;
}
inline int block_y() {
  return emulator::position.block_y;
}

inline void sync_block() {
  emulator::meet_block();
}
inline void sync_warp() {
  emulator::meet_warp(0, 0, [](const Lanes&, const Lanes&, Lanes&) {});
}

inline std::uint32_t ballot(bool vote) {
  return emulator::meet_warp(vote ? 1 : 0, 0, [](const Lanes& votes, const Lanes&, Lanes& results) {
    std::uint32_t mask = 0;
    for (int i = 0; i < 32; ++i) mask |= static_cast<std::uint32_t>(votes[i]) << i;
    results.fill(static_cast<int>(mask));
  });
}

inline std::uint32_t match(int value) {
  return emulator::meet_warp(value, 0, [](const Lanes& values, const Lanes&, Lanes& results) {
    for (int i = 0; i < 32; ++i) {
      std::uint32_t mask = 0;
      for (int k = 0; k < 32; ++k) mask |= (values[k] == values[i] ? 1U : 0U) << k;
      results[i] = static_cast<int>(mask);
    }
  });
}

inline int shuffle(int value, int lane) {
  return emulator::meet_warp(value, lane, [](const Lanes& values, const Lanes& lanes, Lanes& results) {
    for (int i = 0; i < 32; ++i) results[i] = values[lanes[i] & 31];
  });
}

inline int shuffle_xor(int value, int mask) {
  return shuffle(value, thread() ^ mask);
}

template <int kLanes, int kStride = 1>
int group_sum(int value) {
  return emulator::meet_warp(value, 0, [](const Lanes& values, const Lanes&, Lanes& results) {
    Lanes sums{};
    for (int i = 0; i < 32; ++i) sums[i & ~(kLanes - kStride)] += values[i];
    for (int i = 0; i < 32; ++i) results[i] = sums[i & ~(kLanes - kStride)];
  });
}

inline std::uint32_t warp_min(std::uint32_t value) {
  return emulator::meet_warp(
      static_cast<int>(value), 0, [](const Lanes& values, const Lanes&, Lanes& results) {
        results.fill(
            *std::min_element(values.begin(), values.end(), [](unsigned a, unsigned b) { return a < b; }));
      });
}

template <int kLanes>
int group_max(int value) {
  return emulator::meet_warp(value, 0, [](const Lanes& values, const Lanes&, Lanes& results) {
    for (int i = 0; i < 32; i += kLanes)
      std::fill_n(results.begin() + i, kLanes,
                  *std::max_element(values.begin() + i, values.begin() + i + kLanes));
  });
}

template <int kLanes>
int group_inclusive_sum(int value) {
  return emulator::meet_warp(value, 0, [](const Lanes& values, const Lanes&, Lanes& results) {
    for (int i = 0; i < 32; i += kLanes)
      std::partial_sum(values.begin() + i, values.begin() + i + kLanes, results.begin() + i);
  });
}

inline int leading_zeros(std::uint32_t value) {
  return std::countl_zero(value);
}
inline int population(std::uint32_t value) {
  return std::popcount(value);
}

inline std::uint32_t funnel_right(std::uint32_t low, std::uint32_t high, int shift) {
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32 | low) >> (shift & 31));
}

inline std::uint32_t permute(std::uint32_t low, std::uint32_t high, std::uint32_t selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  std::uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline int add_squared_error(std::uint32_t a, std::uint32_t b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    const int difference = static_cast<int>(a >> shift & 0xff) - static_cast<int>(b >> shift & 0xff);
    sum += difference * difference;
  }
  return sum;
}

inline int add_products(std::uint32_t samples, std::uint32_t weights, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<int>(samples >> shift & 0xff) * static_cast<std::int8_t>(weights >> shift);
  }
  return sum;
}

inline int add_wide_products(int low, int high, std::uint32_t weights, int sum) {
  for (int i = 0; i < 4; ++i) {
    sum += static_cast<std::int16_t>((i < 2 ? low : high) >> 16 * (i % 2)) *
           static_cast<std::int8_t>(weights >> 8 * i);
  }
  return sum;
}

inline int add_low_products(int pair, std::uint32_t weights, int sum) {
  return add_wide_products(pair, 0, weights, sum);
}

inline std::uint32_t min_halves(std::uint32_t a, std::uint32_t b) {
  const auto half = [&](int shift) { return std::min<std::int16_t>(a >> shift, b >> shift) & 0xffffU; };
  return half(0) | half(16) << 16;
}

inline std::uint32_t max_halves(std::uint32_t a, std::uint32_t b) {
  return a ^ b ^ min_halves(a, b);
}

inline int atomic_add(int* address, int value) {
  return std::atomic_ref(*address).fetch_add(value, std::memory_order_relaxed);
}

inline void atomic_or(std::uint32_t* address, std::uint32_t value) {
  std::atomic_ref(*address).fetch_or(value, std::memory_order_relaxed);
}

inline void atomic_max(std::int64_t* address, std::int64_t value) {
  const std::atomic_ref target(*address);
  for (std::int64_t seen = target; seen < value && !target.compare_exchange_weak(seen, value);) {
  }
}

template <class T>
T* global(T* address) {
  return address;
}

inline void prefetch(const void* /*address*/) {}

template <class T>
T load_relaxed(const T* address) {
  return __atomic_load_n(address, __ATOMIC_RELAXED);
}

template <class T>
void store_relaxed(T* address, T value) {
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
}

inline void fence() {
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

inline void store_release_to_host(int* address, int value) {
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
}

inline void pause() {
  emulator::give_way();
}
inline void doze() {
  pause();
}

inline void spin() {
  pause();
}

inline std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void wait_for_last_kernel() {}
inline void admit_next_kernel() {}

template <auto kKernel, class... Arguments>
cudaError_t launch(int blocks_x, int blocks_y, int threads, cudaStream_t stream, Arguments... arguments) {
  return emulator::launch([=] { kKernel(arguments...); }, blocks_x, blocks_y, threads, stream);
}

}  // namespace vpipe::simt
