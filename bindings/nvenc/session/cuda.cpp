#include "bindings/nvenc/session/cuda.hpp"

#include <dlfcn.h>
#include <spdlog/fmt/fmt.h>

#include <bit>

#include "bindings/nvenc/api/statuses.hpp"

namespace vpipe::nvenc {
namespace {

template <class... Arguments>
struct Function {
  explicit Function(const char* name)
      : call(reinterpret_cast<int (*)(Arguments...)>(dlsym(libcuda(), name))) {
    if (call == nullptr) throw Refusal(NV_ENC_ERR_NO_ENCODE_DEVICE, fmt::format("libcuda has no {}", name));
  }
  int operator()(Arguments... arguments) const { return call(arguments...); }

  int (*call)(Arguments...);
};

/// A `CUdeviceptr` is passed as the pointer that it is under unified addressing.
struct DriverApi {
  Function<int, const char**> error_string{"cuGetErrorString"};
  Function<CUcontext> push{"cuCtxPushCurrent_v2"};
  Function<CUcontext*> pop{"cuCtxPopCurrent_v2"};
  Function<CUdevice*> get_device{"cuCtxGetDevice"};
  Function<CUcontext*, CUdevice> retain_primary{"cuDevicePrimaryCtxRetain"};
  Function<CUevent*, unsigned> create_event{"cuEventCreate"};
  Function<CUevent> destroy_event{"cuEventDestroy_v2"};
  Function<CUevent, CUstream> record{"cuEventRecord"};
  Function<CUstream, CUevent, unsigned> wait{"cuStreamWaitEvent"};
  Function<CUstream> query{"cuStreamQuery"};
  Function<std::uint8_t**, std::size_t, unsigned> pin{"cuMemHostAlloc"};
  Function<void*> unpin{"cuMemFreeHost"};
  Function<std::uint8_t**, std::size_t> allocate{"cuMemAlloc_v2"};
  Function<void*> free{"cuMemFree_v2"};
  Function<void*, int, const void*> pointer_attribute{"cuPointerGetAttribute"};
  Function<CUDA_ARRAY3D_DESCRIPTOR*, CUarray> describe{"cuArray3DGetDescriptor_v2"};
  Function<const CUDA_MEMCPY2D*, CUstream> copy{"cuMemcpy2DAsync_v2"};
};

const DriverApi& cu() {
  static const DriverApi api;
  return api;
}

void check_cuda(int result, NVENCSTATUS status, const char* task) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  cu().error_string(result, &reason);
  throw Refusal(status,
                fmt::format("CUDA could not {}: {}", task, reason != nullptr ? reason : "unknown error"));
}

}  // namespace

ContextScope::ContextScope(CUcontext context) {
  check_cuda(cu().push(context), NV_ENC_ERR_INVALID_DEVICE, "enter the session's context");
}

ContextScope::~ContextScope() {
  CUcontext context = nullptr;
  cu().pop(&context);
}

int gpu_of(CUcontext context) {
  const ContextScope scope(context);
  CUdevice device = 0;
  check_cuda(cu().get_device(&device), NV_ENC_ERR_INVALID_DEVICE, "name the context's device");
  return device;
}

CUcontext primary_context(int gpu) {
  CUcontext context = nullptr;
  check_cuda(cu().retain_primary(&context, gpu), NV_ENC_ERR_INVALID_DEVICE, "start the primary context");
  return context;
}

PrimaryStreamFence::PrimaryStreamFence(int gpu) : primary_(primary_context(gpu)) {
  const ContextScope scope(primary_);
  check_cuda(cu().create_event(&event_, CU_EVENT_DISABLE_TIMING), NV_ENC_ERR_GENERIC, "create an event");
}

PrimaryStreamFence::~PrimaryStreamFence() {
  cu().destroy_event(event_);
}

void PrimaryStreamFence::order(CUcontext context, CUstream stream) const {
  if (context == primary_) return;
  {
    const ContextScope scope(primary_);
    if (cu().query(nullptr) != CUDA_ERROR_NOT_READY) return;
    check_cuda(cu().record(event_, nullptr), NV_ENC_ERR_GENERIC, "record an event");
  }
  check_cuda(cu().wait(stream, event_, 0), NV_ENC_ERR_GENERIC, "wait for an event");
}

void FreeInContext::operator()(std::uint8_t* memory) const {
  try {
    const ContextScope scope(context);
    is_pinned ? cu().unpin(memory) : cu().free(memory);
  } catch (const Refusal&) {
    return;  // The context is gone, and its memory with it.
  }
}

CudaMemory pinned_memory(CUcontext context, std::size_t bytes) {
  constexpr unsigned kPortable = 1;
  const ContextScope scope(context);
  std::uint8_t* memory = nullptr;
  check_cuda(cu().pin(&memory, bytes, kPortable), NV_ENC_ERR_OUT_OF_MEMORY, "pin host memory");
  return {memory, {context, true}};
}

CudaMemory device_memory(CUcontext context, std::size_t bytes) {
  const ContextScope scope(context);
  std::uint8_t* memory = nullptr;
  check_cuda(cu().allocate(&memory, bytes), NV_ENC_ERR_OUT_OF_MEMORY, "allocate memory");
  return {memory, {context, false}};
}

bool is_known_to_cuda(const void* pointer) {
  constexpr int kMemoryType = 2;
  unsigned type = 0;
  return cu().pointer_attribute(&type, kMemoryType, pointer) == CUDA_SUCCESS && type != 0;
}

ArraySize size_of(CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  check_cuda(cu().describe(&shape, array), NV_ENC_ERR_RESOURCE_REGISTER_FAILED, "describe the array");
  const bool has_words = shape.Format == CU_AD_FORMAT_UNSIGNED_INT32;
  refuse_if(shape.Depth > 1 || (shape.Format != CU_AD_FORMAT_UNSIGNED_INT8 && !has_words),
            "input from other arrays than those with one plane of unsigned integers");
  return {shape.Width * shape.NumChannels * (has_words ? 4 : 1), shape.Height};
}

void copy_array(CUarray array, const ArraySize& size, std::uint8_t* to, CUstream stream) {
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = std::bit_cast<CUdeviceptr>(to);
  copy.dstPitch = copy.WidthInBytes = size.row_bytes;
  copy.Height = size.rows;
  check_cuda(cu().copy(&copy, stream), NV_ENC_ERR_GENERIC, "copy the array");
}

}  // namespace vpipe::nvenc
