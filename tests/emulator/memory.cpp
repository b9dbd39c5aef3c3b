// Allocations start full of garbage and lie against a guard page, so that a stray access shows.

#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <span>

#include "emulator.hpp"

namespace {

constexpr std::size_t kAlignment = 16;

std::mutex mutex;

std::map<void*, std::span<char>>& mappings() {
  static auto& all = *new std::map<void*, std::span<char>>;  // Outlives every static owner.
  return all;
}

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const auto options = vpipe::emulator::options();
  if (options.fault == vpipe::emulator::Fault::out_of_memory) return cudaErrorMemoryAllocation;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = round_up(bytes, page);
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
  char* first = static_cast<char*>(mapping) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  std::memset(first, static_cast<int>(0xa5 + 37 * options.seed), usable);
  // The seed picks the end that is guarded.
  *memory = options.seed % 2 == 0 ? first + usable - round_up(bytes, kAlignment) : first;
  const std::lock_guard lock(mutex);
  mappings()[*memory] = {static_cast<char*>(mapping), usable + 2 * page};
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  const std::lock_guard lock(mutex);
  const auto mapping = mappings().extract(memory);
  if (!mapping) return cudaErrorInvalidValue;
  munmap(mapping.mapped().data(), mapping.mapped().size());
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(memory, bytes);
}

cudaError_t cudaFreeHost(void* memory) {
  return cudaFree(memory);
}
