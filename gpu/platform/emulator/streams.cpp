// A stream is a thread that works through a queue.

#include <cuda_runtime_api.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include "gpu/platform/emulator/simt.cuh"

#include "gpu/platform/emulator/devices.hpp"
#include "gpu/platform/emulator/driver.hpp"
#include "gpu/platform/emulator/emulator.hpp"
#include "gpu/platform/emulator/grid.hpp"

using vpipe::emulator::breaks_a_capture;
using vpipe::emulator::Context;
using vpipe::emulator::current_context;

namespace {

/// As in CUDA, a kernel's fault shows on every stream of its GPU, and stays.
std::atomic<cudaError_t>& sticky_error(int device) {
  static std::mutex guard;
  static auto& errors = *new std::map<int, std::atomic<cudaError_t>>;
  const std::lock_guard lock(guard);
  return errors[device];
}

}  // namespace

struct CUstream_st {
  CUstream_st() : worker([this] { work(); }) {}

  ~CUstream_st() {
    enqueue(nullptr);
    worker.join();
  }

  /// An empty `task` ends the worker.
  cudaError_t enqueue(std::function<void()> task) {
    const std::lock_guard lock(mutex);
    tasks.push_back(std::move(task));
    changed.notify_all();
    return error;
  }

  void work() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [this] { return !tasks.empty(); });
      const std::function<void()> task = tasks.front();
      if (!task) return;
      lock.unlock();
      task();
      lock.lock();
      tasks.pop_front();
      changed.notify_all();
    }
  }

  Context context = current_context();
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> tasks;
  std::atomic<cudaError_t>& error = sticky_error(context.device);
  std::uint32_t launches = 0;
  std::thread worker;
};

struct CUevent_st {
  Context context = current_context();
  std::shared_future<void> reached;
};

namespace {

CUstream_st& resolve(cudaStream_t stream) {
  static CUstream_st& default_stream = *new CUstream_st;
  return stream != nullptr ? *stream : default_stream;
}

Context owner_of(cudaStream_t stream) {
  return stream != nullptr ? stream->context : current_context();
}

bool may_be_on(int device, const void* pointer) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type != cudaMemoryTypeDevice || attributes.device == device;
}

[[noreturn]] void hang() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

}  // namespace

void* vpipe::gpu::context_of(cudaStream_t stream) {
  return owner_of(stream).handle;
}

cudaError_t vpipe::emulator::launch(std::function<void()> kernel, int blocks_x, int blocks_y, int threads,
                                    cudaStream_t stream) {
  if (blocks_x < 1 || blocks_y < 1 || threads % 32 != 0 || threads > 1024) return cudaErrorInvalidValue;
  if (owner_of(stream) != current_context()) return cudaErrorInvalidResourceHandle;
  CUstream_st& queue = resolve(stream);
  return queue.enqueue(
      [=, &queue, kernel = std::move(kernel), fault = next_launch_fault(), seed = options().seed] {
        if (fault == Fault::failed_launch) queue.error = cudaErrorLaunchFailure;
        if (fault == Fault::failed_launch || fault == Fault::endless_kernel) hang();
        run_grid(kernel, blocks_x, blocks_y, threads, seed * 2654435761U + 40503U * ++queue.launches);
      });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = *greatest = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  CUstream_st& queue = resolve(stream);
  const std::lock_guard lock(queue.mutex);
  return queue.error != cudaSuccess || queue.tasks.empty() ? queue.error.load() : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  CUstream_st& queue = resolve(stream);
  std::unique_lock lock(queue.mutex);
  queue.changed.wait(lock, [&] { return queue.tasks.empty(); });
  return queue.error;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (!event->reached.valid()) return cudaSuccess;
  return resolve(stream).enqueue([reached = event->reached] { reached.wait(); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* argument) {
  return resolve(stream).enqueue([=] { function(argument); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (owner_of(stream) != event->context) return cudaErrorInvalidResourceHandle;
  const auto promise = std::make_shared<std::promise<void>>();
  event->reached = promise->get_future();
  return resolve(stream).enqueue([promise] { promise->set_value(); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  if (vpipe::emulator::options().fault == vpipe::emulator::Fault::failed_event) return cudaErrorLaunchFailure;
  const bool pending =
      event->reached.valid() && event->reached.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  return pending ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  if (event->reached.valid()) event->reached.wait();
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
  if (width > to_pitch || width > from_pitch) return cudaErrorInvalidValue;
  return resolve(stream).enqueue([=] {
    for (std::size_t y = 0; y < height; ++y) {
      std::memcpy(static_cast<char*>(to) + y * to_pitch, static_cast<const char*>(from) + y * from_pitch,
                  width);
    }
  });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  if (copy->extent.depth != 1 || !may_be_on(copy->srcDevice, copy->srcPtr.ptr) ||
      !may_be_on(copy->dstDevice, copy->dstPtr.ptr))
    return cudaErrorInvalidValue;
  return cudaMemcpy2DAsync(copy->dstPtr.ptr, copy->dstPtr.pitch, copy->srcPtr.ptr, copy->srcPtr.pitch,
                           copy->extent.width, copy->extent.height, cudaMemcpyDefault, stream);
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return resolve(stream).enqueue([=] { std::memset(memory, value, bytes); });
}
