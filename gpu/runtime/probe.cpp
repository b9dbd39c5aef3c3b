#include <cuda_runtime_api.h>

#include <optional>
#include <string>
#include "gpu/platform/driver.hpp"

#include "gpu/runtime/architectures.hpp"
#include "vpipe/device.hpp"

namespace vpipe {
namespace {

constexpr int kOldestArchitecture = 75;

std::string dotted(int major, int minor) {
  return std::to_string(major) + "." + std::to_string(minor);
}

std::string cuda_version(int number) {
  return dotted(number / 1000, number % 1000 / 10);
}

/// CUDA does not report how many NVDEC engines a GPU has. Only for the data centre's GPUs does the compute
/// capability tell.
int decoder_engines(const cudaDeviceProp& device) {
  if (device.major == 8 && device.minor == 0) return 5;
  return device.major == 9 || device.major == 10 ? 7 : 1;
}

GpuProbe explain(cudaError_t status) {
  cudaGetLastError();
  int driver = 0;
  cudaDriverGetVersion(&driver);
  // With no driver at all, the runtime also says that it is too old.
  if (driver == 0 || status == cudaErrorStubLibrary) {
    return {GpuStatus::no_device, "no CUDA device was found (there is no NVIDIA driver)"};
  }
  if (status == cudaErrorNoDevice) return {GpuStatus::no_device, "no CUDA device was found"};
  if (status == cudaErrorInsufficientDriver) {
    return {GpuStatus::old_driver, "the NVIDIA driver is too old: it runs CUDA " + cuda_version(driver) +
                                       " and this build needs " + cuda_version(CUDART_VERSION) +
                                       "; update it, or build with an older CUDA Toolkit"};
  }
  if (status == cudaErrorInitializationError)
    return {GpuStatus::failed,
            "CUDA failed to start; it cannot in the forked child of a process that has used it"};
  return {GpuStatus::failed, std::string("CUDA failed to start: ") + cudaGetErrorString(status)};
}

bool has(cudaDeviceAttr attribute, int index) {
  int value = 0;
  if (cudaDeviceGetAttribute(&value, attribute, index) != cudaSuccess) cudaGetLastError();
  return value != 0;
}

/// Why vpipe cannot run on a GPU that CUDA knows. Trying a kernel would tell too, but would start a context.
std::optional<GpuProbe> obstacle_of(const cudaDeviceProp& device, int index) {
  const auto unsupported = [&](const std::string& reason) {
    return GpuProbe{GpuStatus::unsupported_gpu, std::string(device.name) + " is not supported: " + reason};
  };
  const int capability = 10 * device.major + device.minor;
  const std::string its_capability = "its compute capability is " + dotted(device.major, device.minor);
  if (capability < kOldestArchitecture) return unsupported(its_capability + ", and vpipe needs 7.5 or later");
  if (!has(cudaDevAttrMemoryPoolsSupported, index))
    return unsupported("it has no CUDA memory pools, as is usual for a fractional vGPU");
  const gpu::KernelCode code =
      gpu::code_for(VPIPE_GPU_TARGETS, capability, has(cudaDevAttrIntegrated, index));
  const std::string remedy = "build with -DCMAKE_CUDA_ARCHITECTURES=" + std::to_string(capability);
  if (code == gpu::KernelCode::none)
    return unsupported(its_capability + ", and this build has no code for that; " + remedy);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (code == gpu::KernelCode::ptx && driver < CUDART_VERSION) {
    return GpuProbe{GpuStatus::old_driver, "the NVIDIA driver is too old to compile this build's PTX for " +
                                               std::string(device.name) + "; update it, or " + remedy};
  }
  return std::nullopt;
}

}  // namespace

GpuProbe probe_gpu(int index) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) return explain(status);
  if (index < 0 || index >= count) {
    return {GpuStatus::no_device, "there is no CUDA device " + std::to_string(index) + "; this machine has " +
                                      std::to_string(count) + ", numbered from 0"};
  }
  cudaDeviceProp device{};
  if (const cudaError_t status = cudaGetDeviceProperties(&device, index); status != cudaSuccess) {
    return explain(status);
  }
  if (const auto obstacle = obstacle_of(device, index)) return *obstacle;
  return {GpuStatus::usable, device.name, device.totalGlobalMem, decoder_engines(device), gpu::kEmulated};
}

int gpu_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::string gpu_build() {
  return VPIPE_GPU_BUILD;
}

}  // namespace vpipe
