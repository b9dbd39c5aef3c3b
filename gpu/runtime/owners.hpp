#pragma once

#include <cuda_runtime_api.h>

#include <future>
#include <memory>
#include <type_traits>

#include "gpu/runtime/check.hpp"
#include "vpipe/device_stream.hpp"

namespace vpipe::gpu {

struct Destroy {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cudaMemPool_t pool) const { cudaMemPoolDestroy(pool); }
};

using CudaStream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy>;
using CudaEvent = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy>;
using CudaMemoryPool = std::unique_ptr<std::remove_pointer_t<cudaMemPool_t>, Destroy>;

enum class Priority { normal, high };

inline CudaStream make_stream(Priority priority = Priority::normal) {
  int least = 0;
  int greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "start");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     priority == Priority::high ? greatest : least),
        "create a stream");
  return CudaStream(stream);
}

inline CudaEvent make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return CudaEvent(event);
}

/// Makes later work on `next` wait for what is on `first` now.
inline void order(cudaStream_t first, cudaStream_t next, const CudaEvent& event) {
  check(cudaEventRecord(event.get(), first), "record an event");
  check(cudaStreamWaitEvent(next, event.get(), 0), "wait for an event");
}

// All queries and waits go through these, so that none ends the application's capture of a CUDA graph.

inline cudaError_t query(cudaStream_t stream) {
  const RelaxedCapture relaxed;
  return cudaStreamQuery(stream);
}

inline cudaError_t query(cudaEvent_t event) {
  const RelaxedCapture relaxed;
  return cudaEventQuery(event);
}

inline cudaError_t synchronize(cudaStream_t stream) {
  const RelaxedCapture relaxed;
  return cudaStreamSynchronize(stream);
}

inline cudaError_t synchronize(cudaEvent_t event) {
  const RelaxedCapture relaxed;
  return cudaEventSynchronize(event);
}

/// Throws `UsageError` if work on the caller's `stream` would go into a graph, and so not run now.
inline void require_not_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t result = cudaStreamIsCapturing(stream, &status);
  if (result == cudaErrorStreamCaptureImplicit || status != cudaStreamCaptureStatusNone) {
    cudaGetLastError();
    throw UsageError(
        "the frame's stream is being captured into a CUDA graph; submit after the capture has ended");
  }
  check(result, "look up the frame's stream");
}

/// The device that `with_device` made this thread for.
inline thread_local int own_device = -1;

/// Runs `work` with `device` current, on a thread of its own: selecting the caller's device again afterwards
/// would start a context there.
template <class Work>
auto with_device(int device, Work work) {
  if (own_device == device) return work();
  const auto selected = [&] {
    check(cudaSetDevice(device), "start");
    own_device = device;
    const RelaxedCapture relaxed;
    return work();
  };
  return std::async(std::launch::async, selected).get();
}

/// Selects a device on a thread that is the application's, and puts its own back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : device_(device) {
    check(cudaGetDevice(&previous_), "start");
    if (previous_ != device_) check(cudaSetDevice(device_), "start");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }

 private:
  RelaxedCapture relaxed_;
  int device_;
  int previous_ = 0;
};

}  // namespace vpipe::gpu
