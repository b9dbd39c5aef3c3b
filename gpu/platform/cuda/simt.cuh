#pragma once

// Every intrinsic that the kernels use. gpu/platform/emulator/simt.cuh has the same names in plain C++.
// Blocks are one-dimensional, and all 32 lanes must reach a warp-wide call together.

#include <cuda_runtime.h>

#include <cstdint>
#include "gpu/platform/cuda/driver.hpp"

#define VPIPE_DEVICE __device__ __forceinline__
#define VPIPE_TABLE static __device__ const
// For a table that a warp's lanes index alike.
#define VPIPE_UNIFORM_TABLE static __constant__ const

namespace vpipe::simt {

inline constexpr unsigned kAllLanes = 0xffffffff;

/// A multiprocessor holds at least this many threads.
#if __CUDA_ARCH__ >= 800
inline constexpr int kResidentThreads = 1536;
#else
inline constexpr int kResidentThreads = 1024;
#endif

/// It holds at least this many blocks.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ >= 890
inline constexpr int kResidentBlocks = 24;
#else
inline constexpr int kResidentBlocks = 16;
#endif

VPIPE_DEVICE int thread() {
  return static_cast<int>(threadIdx.x);
}
VPIPE_DEVICE int block_x() {
  return static_cast<int>(blockIdx.x);
}
VPIPE_DEVICE int block_y() {
  return static_cast<int>(blockIdx.y);
}

VPIPE_DEVICE void sync_block() {
  __syncthreads();
}
VPIPE_DEVICE void sync_warp() {
  __syncwarp();
}

VPIPE_DEVICE std::uint32_t ballot(bool vote) {
  return __ballot_sync(kAllLanes, vote);
}
/// The lanes that have this lane's `value`.
VPIPE_DEVICE std::uint32_t match(int value) {
  return __match_any_sync(kAllLanes, value);
}
VPIPE_DEVICE int shuffle(int value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}
VPIPE_DEVICE int shuffle_xor(int value, int mask) {
  return __shfl_xor_sync(kAllLanes, value, mask);
}

/// The sum over each aligned group of `kLanes` lanes, of the lanes that are a multiple of `kStride` apart.
template <int kLanes, int kStride = 1>
VPIPE_DEVICE int group_sum(int value) {
#pragma unroll
  for (int mask = kStride; mask < kLanes; mask *= 2) value += shuffle_xor(value, mask);
  return value;
}

#if __CUDA_ARCH__ >= 800
template <>
VPIPE_DEVICE int group_sum<32, 1>(int value) {
  return __reduce_add_sync(kAllLanes, value);
}
#endif

VPIPE_DEVICE std::uint32_t warp_min(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (int mask = 1; mask < 32; mask *= 2) value = min(value, __shfl_xor_sync(kAllLanes, value, mask));
  return value;
#endif
}

template <int kLanes>
VPIPE_DEVICE int group_max(int value) {
#pragma unroll
  for (int mask = 1; mask < kLanes; mask *= 2) value = max(value, shuffle_xor(value, mask));
  return value;
}

/// The sum over this lane and the lower ones of its aligned group.
template <int kLanes>
VPIPE_DEVICE int group_inclusive_sum(int value) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const int lower = __shfl_up_sync(kAllLanes, value, distance);
    if (thread() % kLanes >= distance) value += lower;
  }
  return value;
}

VPIPE_DEVICE int leading_zeros(std::uint32_t value) {
  return __clz(static_cast<int>(value));
}
VPIPE_DEVICE int population(std::uint32_t value) {
  return __popc(value);
}

/// The 32 bits of `high`:`low` that start at bit `shift` modulo 32.
VPIPE_DEVICE std::uint32_t funnel_right(std::uint32_t low, std::uint32_t high, int shift) {
  return __funnelshift_r(low, high, shift);
}

/// Byte i of the result is the byte of `high`:`low` that nibble i of `selector` names, from 0 to 7.
VPIPE_DEVICE std::uint32_t permute(std::uint32_t low, std::uint32_t high, std::uint32_t selector) {
  return __byte_perm(low, high, selector);
}

/// `sum` plus the squared differences of four bytes.
VPIPE_DEVICE int add_squared_error(std::uint32_t a, std::uint32_t b, int sum) {
  const std::uint32_t difference = __vabsdiffu4(a, b);
  return static_cast<int>(__dp4a(difference, difference, static_cast<std::uint32_t>(sum)));
}

/// `sum` plus the products of four unsigned `samples` and four signed `weights`.
VPIPE_DEVICE int add_products(std::uint32_t samples, std::uint32_t weights, int sum) {
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
  return sum;
}

/// `sum` plus the products of the four signed halves of `low` and `high`, and four signed `weights`.
VPIPE_DEVICE int add_wide_products(int low, int high, std::uint32_t weights, int sum) {
  return __dp2a_hi(high, static_cast<int>(weights), __dp2a_lo(low, static_cast<int>(weights), sum));
}

/// `sum` plus the products of the two signed halves of `pair`, and the two lower of four signed `weights`.
VPIPE_DEVICE int add_low_products(int pair, std::uint32_t weights, int sum) {
  return __dp2a_lo(pair, static_cast<int>(weights), sum);
}

/// Of the signed halves of two words.
VPIPE_DEVICE std::uint32_t min_halves(std::uint32_t a, std::uint32_t b) {
  return __vmins2(a, b);
}
VPIPE_DEVICE std::uint32_t max_halves(std::uint32_t a, std::uint32_t b) {
  return __vmaxs2(a, b);
}

VPIPE_DEVICE int atomic_add(int* address, int value) {
  return atomicAdd(address, value);
}
VPIPE_DEVICE void atomic_or(std::uint32_t* address, std::uint32_t value) {
  atomicOr(address, value);
}
VPIPE_DEVICE void atomic_max(std::int64_t* address, std::int64_t value) {
  atomicMax(reinterpret_cast<long long*>(address), static_cast<long long>(value));
}

/// The same address, known not to be in shared memory. A pointer that was loaded from a job could be, so the
/// compiler would start no load through it before an earlier store to shared memory.
template <class T>
VPIPE_DEVICE T* global(T* address) {
  std::size_t offset;  // The compiler would cancel `__cvta_generic_to_global` against its inverse.
  asm("cvta.to.global.u64 %0, %1;" : "=l"(offset) : "l"(address));
  return static_cast<T*>(__cvta_global_to_generic(offset));
}

/// Starts to bring global memory into the multiprocessor's cache. Any address may be given.
VPIPE_DEVICE void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

/// Reads what a kernel that is still running may be writing.
template <class T>
VPIPE_DEVICE T load_relaxed(const T* address) {
  return *static_cast<const volatile T*>(address);
}

template <class T>
VPIPE_DEVICE void store_relaxed(T* address, T value) {
  *static_cast<volatile T*>(address) = value;
}

/// Before a relaxed store it releases the thread's writes to the whole GPU, and after a relaxed load it
/// acquires.
VPIPE_DEVICE void fence() {
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

VPIPE_DEVICE void store_release_to_host(int* address, int value) {
  asm volatile("st.release.sys.s32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

/// The body of a spin wait.
VPIPE_DEVICE void pause() {
  __nanosleep(40);
}
/// The body of a wait for tens of microseconds, in which quicker polls would slow other warps down.
VPIPE_DEVICE void doze() {
  __nanosleep(400);
}

/// The body of a spin wait that is short, and that others wait behind.
VPIPE_DEVICE void spin() {}

/// The GPU's clock, the same on all its multiprocessors.
VPIPE_DEVICE std::int64_t now_ns() {
  std::int64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// From Hopper on, a kernel may start before the last one on its stream has ended, which hides the launch.

/// Every kernel must call this before it touches what earlier ones use.
VPIPE_DEVICE void wait_for_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once all blocks have called this or ended, the next kernel's blocks may take the room that is free.
VPIPE_DEVICE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Whether the code that the current device will run for `kKernel` has that wait in it.
template <auto kKernel>
bool can_start_early() {
  thread_local int known_device = -1;
  thread_local bool answer = false;
  if (int device = 0; cudaGetDevice(&device) == cudaSuccess && device != known_device) {
    cudaFuncAttributes attributes{};
    answer = cudaFuncGetAttributes(&attributes, kKernel) == cudaSuccess && attributes.ptxVersion >= 90;
    known_device = device;
  }
  return answer;
}

template <auto kKernel, class... Arguments>
cudaError_t launch(int blocks_x, int blocks_y, int threads, cudaStream_t stream, Arguments... arguments) {
  static_cast<void>(gpu::kEnrolled<kKernel>);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      dim3(blocks_x, blocks_y), dim3(threads), 0, stream, &early, can_start_early<kKernel>() ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kKernel, arguments...);
}

}  // namespace vpipe::simt
