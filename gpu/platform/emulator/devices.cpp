#include "gpu/platform/emulator/devices.hpp"

#include <atomic>
#include <utility>

#include "gpu/platform/emulator/emulator.hpp"

using vpipe::emulator::Fault;
using vpipe::emulator::options;

namespace {

thread_local vpipe::emulator::Context context;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
std::atomic<cudaStream_t> captured_stream = nullptr;
std::atomic<bool> capture_is_invalid = false;

}  // namespace

vpipe::emulator::Context& vpipe::emulator::current_context() {
  return context;
}

bool vpipe::emulator::breaks_a_capture() {
  if (captured_stream == nullptr || capture_mode == cudaStreamCaptureModeRelaxed) return false;
  return capture_is_invalid = true;
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle: it belongs to another device or context";
    default:
      return "invalid argument";
  }
}

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = options().fault == Fault::old_driver ? 11040 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (options().fault == Fault::old_driver) return cudaErrorInsufficientDriver;
  if (options().fault == Fault::no_device || options().gpus < 1) return cudaErrorNoDevice;
  *count = options().gpus;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= options().gpus) return cudaErrorInvalidDevice;
  const Fault fault = options().fault;
  const int major = fault == Fault::unsupported_gpu ? 6 : fault == Fault::no_code ? 8 : 9;
  *properties = {"emulated GPU", major, 0, options().memory_bytes};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrMemoryPoolsSupported && options().fault != Fault::no_memory_pools ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = context.device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= options().gpus) return cudaErrorInvalidDevice;
  context = {device};
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  capture_is_invalid = false;
  captured_stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  captured_stream = nullptr;
  *graph = nullptr;
  return capture_is_invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool is_captured = stream != nullptr && stream == captured_stream;
  *status = is_captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t /*graph*/) {
  return cudaSuccess;
}
