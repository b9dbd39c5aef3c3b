// An independent reading of GPU utilization. The driver loads it into any CUDA program:
//   CUDA_INJECTION64_PATH=build/libvpipe-cupti-busy.so build/vpipe-bench encode ...
// At exit it prints the share of the time from the first kernel to the last in which at least one ran.

#include <cupti.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

namespace {

std::mutex mutex;
std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *size = std::size_t{8} << 20;
  *buffer = new std::uint8_t[*size];
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t filled) {
  const std::lock_guard lock(mutex);
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
    // Later versions of the record keep these fields where they are.
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel4*>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) spans.emplace_back(kernel->start, kernel->end);
  }
  delete[] buffer;
}

void report() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::lock_guard lock(mutex);
  if (spans.empty()) return;
  std::ranges::sort(spans);
  std::uint64_t busy = 0;
  std::uint64_t covered = 0;
  for (const auto& [start, end] : spans) {
    if (end > covered) busy += end - std::max(start, std::exchange(covered, end));
  }
  std::fprintf(stderr, "CUPTI: %zu kernels, utilization %.4f\n", spans.size(),
               static_cast<double>(busy) / static_cast<double>(covered - spans.front().first));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  std::atexit(report);
  return static_cast<int>(cuptiActivityRegisterCallbacks(give_buffer, take_buffer) == CUPTI_SUCCESS &&
                          cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS);
}
