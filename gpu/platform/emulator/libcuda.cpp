// A stand-in for the little of libcuda.so.1 that NVENC's callers use: contexts, memory, arrays, copies,
// streams and events. It cannot run their kernels or decode.

#include <cuda_runtime_api.h>
#include <ffnvcodec/dynlink_cuda.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "gpu/platform/emulator/devices.hpp"
#include "vpipe/c/export.h"

using vpipe::emulator::current_context;

struct CUctx_st {
  int device;
  bool is_primary;
};

struct CUarray_st {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  std::size_t pitch;
  std::vector<char> bytes;
};

namespace {

// The errors that the runtime shares with the driver have the same numbers in both.
constexpr int kInvalidContext = 201;
constexpr int kNotSupported = 801;

struct Objects {
  std::mutex mutex;
  std::map<int, CUctx_st> primaries;
  std::set<const void*> alive;

  static Objects& all() {
    static auto& objects = *new Objects;
    return objects;
  }
};

template <class T>
T* enrol(T* object) {
  const std::lock_guard lock(Objects::all().mutex);
  Objects::all().alive.insert(object);
  return object;
}

bool is_alive(const void* object) {
  const std::lock_guard lock(Objects::all().mutex);
  return Objects::all().alive.contains(object);
}

template <class T>
int destroy(T* object) {
  const std::lock_guard lock(Objects::all().mutex);
  if (Objects::all().alive.erase(object) == 0) return cudaErrorInvalidResourceHandle;
  delete object;
  return cudaSuccess;
}

// It has no destructor, so that a caller's own destructors may still use it when their thread ends.
thread_local struct {
  CUcontext contexts[64];
  int depth;
} stack;

CUcontext top() {
  return stack.depth > 0 ? stack.contexts[stack.depth - 1] : nullptr;
}

void enter_top() {
  CUctx_st* const context = top();
  if (!is_alive(context)) return void(current_context() = {});
  current_context() = {context->device, context->is_primary ? nullptr : context};
}

int check_device(CUdevice device) {
  cudaDeviceProp properties{};
  return cudaGetDeviceProperties(&properties, device);
}

/// 1 and 2 are the default streams by other names.
cudaStream_t plain(CUstream stream) {
  return reinterpret_cast<std::uintptr_t>(stream) <= 2 ? nullptr : stream;
}

struct Rows {
  char* first;
  std::size_t pitch;
};

Rows rows_of(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, std::size_t pitch) {
  if (type == CU_MEMORYTYPE_ARRAY) return {array->bytes.data(), array->pitch};
  return {
      type == CU_MEMORYTYPE_HOST ? static_cast<char*>(const_cast<void*>(host)) : std::bit_cast<char*>(device),
      pitch};
}

bool is_pageable(const void* pointer) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, pointer);
  return attributes.type == cudaMemoryTypeUnregistered;
}

}  // namespace

extern "C" {

VPIPE_API int cuInit(unsigned /*flags*/) {
  int count = 0;
  return cudaGetDeviceCount(&count);
}

VPIPE_API int cuDriverGetVersion(int* version) {
  return cudaDriverGetVersion(version);
}

VPIPE_API int cuGetErrorString(int error, const char** text) {
  *text = error == kNotSupported       ? "vpipe's emulator does not have this call"
          : error == kInvalidContext   ? "invalid device context"
          : error == cudaErrorNoDevice ? "no CUDA-capable device is detected"
                                       : cudaGetErrorString(static_cast<cudaError_t>(error));
  return cudaSuccess;
}

VPIPE_API int cuGetErrorName(int error, const char** name) {
  *name = error == kNotSupported ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR";
  return cudaSuccess;
}

// Devices.

VPIPE_API int cuDeviceGetCount(int* count) {
  return cudaGetDeviceCount(count);
}

VPIPE_API int cuDeviceGet(CUdevice* device, int ordinal) {
  return check_device(*device = ordinal);
}

VPIPE_API int cuDeviceGetName(char* name, int room, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, device);
  std::snprintf(name, room, "%s", properties.name);
  return status;
}

VPIPE_API int cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, device);
  *major = properties.major;
  *minor = properties.minor;
  return status;
}

VPIPE_API int cuDeviceGetAttribute(int* value, int attribute, CUdevice device) {
  int major = 0;
  int minor = 0;
  const int status = cuDeviceComputeCapability(&major, &minor, device);
  const std::map<int, int> known{{CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512},
                                 {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32},
                                 {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, major},
                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, minor}};
  *value = known.contains(attribute) ? known.at(attribute) : 0;
  return status;
}

// Contexts.

VPIPE_API int cuCtxPushCurrent_v2(CUcontext context) {
  if (!is_alive(context) || stack.depth == std::ssize(stack.contexts)) return kInvalidContext;
  stack.contexts[stack.depth++] = context;
  enter_top();
  return cudaSuccess;
}

VPIPE_API int cuCtxPopCurrent_v2(CUcontext* context) {
  if (stack.depth == 0) return kInvalidContext;
  if (context != nullptr) *context = top();
  --stack.depth;
  enter_top();
  return cudaSuccess;
}

VPIPE_API int cuCtxSetCurrent(CUcontext context) {
  cuCtxPopCurrent_v2(nullptr);
  return context != nullptr ? cuCtxPushCurrent_v2(context) : cudaSuccess;
}

VPIPE_API int cuCtxGetCurrent(CUcontext* context) {
  *context = top();
  return cudaSuccess;
}

VPIPE_API int cuCtxGetDevice(CUdevice* device) {
  *device = current_context().device;
  return is_alive(top()) ? cudaSuccess : kInvalidContext;
}

VPIPE_API int cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  if (const int status = check_device(device); status != cudaSuccess) return status;
  return cuCtxPushCurrent_v2(*context = enrol(new CUctx_st{device, false}));
}

VPIPE_API int cuCtxDestroy_v2(CUcontext context) {
  if (!is_alive(context) || context->is_primary) return kInvalidContext;
  if (top() == context) cuCtxPopCurrent_v2(nullptr);
  return destroy(context);
}

VPIPE_API int cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (const int status = check_device(device); status != cudaSuccess) return status;
  const std::lock_guard lock(Objects::all().mutex);
  *context = &Objects::all().primaries.try_emplace(device, CUctx_st{device, true}).first->second;
  Objects::all().alive.insert(*context);
  return cudaSuccess;
}

/// No flag matters here, so the context may always be given others.
VPIPE_API int cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  *flags = *is_active = 0;
  return check_device(device);
}

VPIPE_API int cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned /*flags*/) {
  return check_device(device);
}

VPIPE_API int cuDevicePrimaryCtxRelease(CUdevice device) {
  return check_device(device);
}

// Memory. A `CUdeviceptr` is taken as the pointer that it is.

VPIPE_API int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return is_alive(top()) ? cudaMalloc(memory, bytes) : kInvalidContext;
}

VPIPE_API int cuMemAllocPitch_v2(void** memory, std::size_t* pitch, std::size_t row_bytes, std::size_t rows,
                                 unsigned /*element_bytes*/) {
  *pitch = (row_bytes + 511) / 512 * 512;
  return cuMemAlloc_v2(memory, *pitch * rows);
}

VPIPE_API int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  return is_alive(top()) ? cudaHostAlloc(memory, bytes, flags) : kInvalidContext;
}

VPIPE_API int cuMemAllocHost_v2(void** memory, std::size_t bytes) {
  return cuMemHostAlloc(memory, bytes, 0);
}

VPIPE_API int cuMemFree_v2(void* memory) {
  cudaStreamSynchronize(nullptr);
  return cudaFree(memory);
}

VPIPE_API int cuMemFreeHost(void* memory) {
  return cuMemFree_v2(memory);
}

VPIPE_API int cuPointerGetAttribute(unsigned* value, int attribute, const void* pointer) {
  constexpr int kMemoryType = 2;
  if (attribute != kMemoryType) return kNotSupported;
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, pointer);
  *value = attributes.type;
  return attributes.type == cudaMemoryTypeUnregistered ? cudaErrorInvalidValue : cudaSuccess;
}

VPIPE_API int cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  if (shape->Format != CU_AD_FORMAT_UNSIGNED_INT8 || shape->Depth > 1) return kNotSupported;
  const std::size_t pitch = shape->Width * shape->NumChannels;
  *array = enrol(new CUarray_st{*shape, pitch, std::vector<char>(pitch * shape->Height)});
  return cudaSuccess;
}

VPIPE_API int cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray array) {
  if (!is_alive(array)) return cudaErrorInvalidResourceHandle;
  *shape = array->shape;
  return cudaSuccess;
}

VPIPE_API int cuArrayDestroy(CUarray array) {
  cudaStreamSynchronize(nullptr);
  return destroy(array);
}

/// As in CUDA, pageable memory is free again when this returns.
VPIPE_API int cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* copy, CUstream stream) {
  const Rows from =
      rows_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, copy->srcPitch);
  const Rows to =
      rows_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, copy->dstPitch);
  const cudaError_t status =
      cudaMemcpy2DAsync(to.first + copy->dstY * to.pitch + copy->dstXInBytes, to.pitch,
                        from.first + copy->srcY * from.pitch + copy->srcXInBytes, from.pitch,
                        copy->WidthInBytes, copy->Height, cudaMemcpyDefault, plain(stream));
  if (is_pageable(from.first) || is_pageable(to.first)) cudaStreamSynchronize(plain(stream));
  return status;
}

VPIPE_API int cuMemcpy2D_v2(const CUDA_MEMCPY2D* copy) {
  const int status = cuMemcpy2DAsync_v2(copy, nullptr);
  cudaStreamSynchronize(nullptr);
  return status;
}

VPIPE_API int cuMemcpy(void* to, const void* from, std::size_t bytes) {
  cudaStreamSynchronize(nullptr);
  return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}

VPIPE_API int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) {
  return cuMemcpy(to, from, bytes);
}

VPIPE_API int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) {
  return cuMemcpy(to, from, bytes);
}

VPIPE_API int cuMemsetD8Async(void* memory, unsigned char value, std::size_t bytes, CUstream stream) {
  return cudaMemsetAsync(memory, value, bytes, plain(stream));
}

// Streams and events.

VPIPE_API int cuStreamCreate(CUstream* stream, unsigned flags) {
  return cudaStreamCreateWithFlags(stream, flags);
}

VPIPE_API int cuStreamDestroy_v2(CUstream stream) {
  return cudaStreamDestroy(stream);
}

VPIPE_API int cuStreamDestroy(CUstream stream) {
  return cudaStreamDestroy(stream);
}

VPIPE_API int cuStreamQuery(CUstream stream) {
  return cudaStreamQuery(plain(stream));
}

VPIPE_API int cuStreamSynchronize(CUstream stream) {
  return cudaStreamSynchronize(plain(stream));
}

VPIPE_API int cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return cudaStreamWaitEvent(plain(stream), event, flags);
}

VPIPE_API int cuLaunchHostFunc(CUstream stream, void (*function)(void*), void* argument) {
  return cudaLaunchHostFunc(plain(stream), function, argument);
}

VPIPE_API int cuEventCreate(CUevent* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}

VPIPE_API int cuEventDestroy_v2(CUevent event) {
  return cudaEventDestroy(event);
}

VPIPE_API int cuEventRecord(CUevent event, CUstream stream) {
  return cudaEventRecord(event, plain(stream));
}

VPIPE_API int cuEventQuery(CUevent event) {
  return cudaEventQuery(event);
}

VPIPE_API int cuEventSynchronize(CUevent event) {
  return cudaEventSynchronize(event);
}

// FFmpeg and GStreamer load no driver that lacks one of these.
#define VPIPE_REFUSED(name) \
  VPIPE_API int name() {    \
    return kNotSupported;   \
  }
VPIPE_REFUSED(cuArrayCreate_v2)
VPIPE_REFUSED(cuArrayGetPlane)
VPIPE_REFUSED(cuCtxDisablePeerAccess)
VPIPE_REFUSED(cuCtxEnablePeerAccess)
VPIPE_REFUSED(cuCtxGetStreamPriorityRange)
VPIPE_REFUSED(cuCtxSetLimit)
VPIPE_REFUSED(cuCtxSynchronize)
VPIPE_REFUSED(cuDeviceCanAccessPeer)
VPIPE_REFUSED(cuDeviceGetByPCIBusId)
VPIPE_REFUSED(cuDeviceGetPCIBusId)
VPIPE_REFUSED(cuDevicePrimaryCtxReset)
VPIPE_REFUSED(cuGLGetDevices_v2)
VPIPE_REFUSED(cuGraphicsGLRegisterBuffer)
VPIPE_REFUSED(cuGraphicsGLRegisterImage)
VPIPE_REFUSED(cuGraphicsMapResources)
VPIPE_REFUSED(cuGraphicsResourceGetMappedPointer_v2)
VPIPE_REFUSED(cuGraphicsResourceSetMapFlags_v2)
VPIPE_REFUSED(cuGraphicsSubResourceGetMappedArray)
VPIPE_REFUSED(cuGraphicsUnmapResources)
VPIPE_REFUSED(cuGraphicsUnregisterResource)
VPIPE_REFUSED(cuLaunchKernel)
VPIPE_REFUSED(cuLinkAddData)
VPIPE_REFUSED(cuLinkComplete)
VPIPE_REFUSED(cuLinkCreate)
VPIPE_REFUSED(cuLinkDestroy)
VPIPE_REFUSED(cuMemAllocAsync)
VPIPE_REFUSED(cuMemAllocManaged)
VPIPE_REFUSED(cuMemFreeAsync)
VPIPE_REFUSED(cuMemcpyAsync)
VPIPE_REFUSED(cuMemcpyDtoDAsync_v2)
VPIPE_REFUSED(cuMemcpyDtoD_v2)
VPIPE_REFUSED(cuMemcpyDtoHAsync_v2)
VPIPE_REFUSED(cuMemcpyHtoDAsync_v2)
VPIPE_REFUSED(cuMemsetD16Async)
VPIPE_REFUSED(cuMemsetD2D16Async)
VPIPE_REFUSED(cuMemsetD2D32Async)
VPIPE_REFUSED(cuMemsetD2D8Async)
VPIPE_REFUSED(cuMemsetD32Async)
VPIPE_REFUSED(cuModuleGetFunction)
VPIPE_REFUSED(cuModuleGetGlobal)
VPIPE_REFUSED(cuModuleLoadData)
VPIPE_REFUSED(cuModuleUnload)
VPIPE_REFUSED(cuStreamAddCallback)
VPIPE_REFUSED(cuStreamCreateWithPriority)
VPIPE_REFUSED(cuTexObjectCreate)
VPIPE_REFUSED(cuTexObjectDestroy)
}
