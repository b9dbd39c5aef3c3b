// Allocations start full of garbage and lie against a guard page, so that a stray access shows.

#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <span>

#include "gpu/platform/emulator/devices.hpp"
#include "gpu/platform/emulator/emulator.hpp"

using vpipe::emulator::current_device;

struct CUmemPoolHandle_st {
  int device;
};

namespace {

constexpr std::size_t kAlignment = 16;

struct Allocation {
  std::span<char> mapping;
  std::size_t bytes;
  cudaPointerAttributes attributes;
};

std::mutex mutex;

std::map<const char*, Allocation>& allocations() {
  static auto& all = *new std::map<const char*, Allocation>;  // Outlives every static owner.
  return all;
}

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::size_t free_bytes(int device) {
  std::size_t free = vpipe::emulator::options().memory_bytes;
  const std::lock_guard lock(mutex);
  for (const auto& [first, held] : allocations()) {
    if (held.attributes.type == cudaMemoryTypeDevice && held.attributes.device == device)
      free -= std::min(free, held.bytes);
  }
  return free;
}

cudaError_t allocate(void** memory, std::size_t bytes, const cudaPointerAttributes& attributes) {
  if (vpipe::emulator::breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  const auto options = vpipe::emulator::options();
  if (options.fault == vpipe::emulator::Fault::out_of_memory) return cudaErrorMemoryAllocation;
  if (attributes.type == cudaMemoryTypeDevice && bytes > free_bytes(attributes.device))
    return cudaErrorMemoryAllocation;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = round_up(bytes, page);
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
  char* first = static_cast<char*>(mapping) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  std::memset(first, static_cast<int>(0xa5 + 37 * options.seed), usable);
  // The seed picks the end that is guarded.
  if (options.seed % 2 == 0) first += usable - round_up(bytes, kAlignment);
  *memory = first;
  const std::lock_guard lock(mutex);
  allocations()[first] = {{static_cast<char*>(mapping), usable + 2 * page}, bytes, attributes};
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return allocate(memory, bytes, {cudaMemoryTypeDevice, current_device()});
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  if (vpipe::emulator::breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  const std::lock_guard lock(mutex);
  const auto held = allocations().extract(static_cast<char*>(memory));
  if (!held) return cudaErrorInvalidValue;
  munmap(held.mapped().mapping.data(), held.mapped().mapping.size());
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, {cudaMemoryTypeHost, current_device()});
}

cudaError_t cudaFreeHost(void* memory) {
  return cudaFree(memory);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = new CUmemPoolHandle_st{properties->location.id};
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  delete pool;
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* value) {
  *static_cast<std::uint64_t*>(value) = 0;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  return allocate(memory, bytes, {cudaMemoryTypeDevice, pool->device});
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  return cudaFree(memory);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = free_bytes(current_device());
  *total = vpipe::emulator::options().memory_bytes;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto* byte = static_cast<const char*>(pointer);
  const std::lock_guard lock(mutex);
  *attributes = {cudaMemoryTypeUnregistered, -1};
  auto held = allocations().upper_bound(byte);
  if (held == allocations().begin()) return cudaSuccess;
  --held;
  if (byte < held->first + held->second.bytes) *attributes = held->second.attributes;
  return cudaSuccess;
}
