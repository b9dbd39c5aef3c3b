#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "gpu/analysis/kernels.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "src/analysis/planes.hpp"

namespace vpipe::gpu {

/// The memory that the calls of one `Stages` use in turn.
struct CallMemory {
  struct Copy {
    void* to;
    std::size_t to_pitch;
    const void* from;
    std::size_t from_pitch;
    std::size_t row_bytes;
    std::size_t rows;
  };

  Pool& pool;
  /// Calls use the last buffer, which is larger than all the others together. Those stay, since queued work
  /// may still use them.
  std::vector<Buffer<std::uint8_t>> buffers{};
  std::size_t capacity = 0;
  CudaEvent idle = make_event();  ///< Follows the last work that uses a buffer.
  Buffer<BusyClock> clock{};      ///< Null unless the kernels are timed. `idle` follows its use too.
  std::vector<Copy> inputs{};
  std::vector<Copy> results{};
};

/// One call of a stage: it finds the jobs' host memory a place on the device, and copies to and from there.
class StageCall {
 public:
  StageCall(CallMemory& memory, cudaStream_t stream) : memory_(memory), stream_(stream) {
    memory.inputs.clear();
    memory.results.clear();
  }
  StageCall(const StageCall&) = delete;
  StageCall& operator=(const StageCall&) = delete;

  ~StageCall() {
    if (follows_idle_) cudaEventRecord(memory_.idle.get(), stream_);
    if (must_wait_) synchronize(stream_);  // It failed, and a copy may still read the caller's memory.
  }

  /// Where the call launches its kernels.
  Queue queue() {
    if (memory_.clock) follow_idle();
    return {stream_, memory_.clock.get()};
  }

  /// Device memory for the work that this call queues.
  template <class T>
  T* room(std::size_t count) {
    constexpr std::size_t kAlignment = 256;
    follow_idle();
    const std::size_t start = used_;
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (used_ > memory_.capacity) {
      const std::size_t capacity = std::max(used_, 2 * memory_.capacity);
      memory_.buffers.push_back(memory_.pool.take<std::uint8_t>(capacity));
      memory_.capacity = capacity;
    }
    return reinterpret_cast<T*>(&memory_.buffers.back()[start]);
  }

  /// Points `plane` to a copy on the device. An input is copied there now, and a result is copied back by
  /// `finish`.
  template <class Void>
  void place(BasicSamplePlane<Void>& plane) {
    if (plane.data == nullptr || plane.memory == Memory::device) return;
    const auto pitch = static_cast<std::ptrdiff_t>((row_bytes(plane) + 15) / 16 * 16);
    std::uint8_t* copy =
        device_copy_of(lowest_row(plane), std::abs(plane.pitch), pitch, row_bytes(plane), plane.height);
    plane.data = plane.pitch < 0 ? copy + pitch * (plane.height - 1) : copy;
    plane.pitch = plane.pitch < 0 ? -pitch : pitch;
  }

  template <class Record>
  void place(Records<Record>& records) {
    if (records.size == 0 || records.memory == Memory::device) return;
    const std::size_t bytes = records.size * sizeof(Record);
    records.data = reinterpret_cast<Record*>(device_copy_of(records.data, bytes, bytes, bytes, 1));
  }

  /// Follows the kernels. It copies the results back, and waits if any part of a job was on the host.
  void finish() {
    for (const CallMemory::Copy& result : memory_.results) start(result);
    if (std::exchange(must_wait_, false)) check(synchronize(stream_), "run a stage");
  }

 private:
  void follow_idle() {
    if (!follows_idle_) check(cudaStreamWaitEvent(stream_, memory_.idle.get(), 0), "wait for an event");
    follows_idle_ = true;
  }

  template <class T>
  std::uint8_t* device_copy_of(T* host, std::size_t host_pitch, std::size_t pitch, std::size_t bytes,
                               std::size_t rows) {
    // Jobs side by side often share a plane.
    constexpr std::size_t kRecent = 16;
    for (const CallMemory::Copy& done :
         std::span(memory_.inputs).last(std::min(kRecent, memory_.inputs.size()))) {
      if (std::is_const_v<T> && std::tie(done.from, done.from_pitch, done.to_pitch, done.row_bytes,
                                         done.rows) == std::tie(host, host_pitch, pitch, bytes, rows))
        return static_cast<std::uint8_t*>(done.to);
    }
    auto* device = room<std::uint8_t>(pitch * rows);
    must_wait_ = true;
    if constexpr (std::is_const_v<T>) {
      start(memory_.inputs.emplace_back(CallMemory::Copy{device, pitch, host, host_pitch, bytes, rows}));
    } else {
      memory_.results.push_back({host, host_pitch, device, pitch, bytes, rows});
    }
    return device;
  }

  void start(const CallMemory::Copy& copy) const {
    check(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.row_bytes, copy.rows,
                            cudaMemcpyDefault, stream_),
          "copy for a stage");
  }

  CallMemory& memory_;
  cudaStream_t stream_;
  std::size_t used_ = 0;
  bool follows_idle_ = false;
  bool must_wait_ = false;
};

}  // namespace vpipe::gpu
