// Stands for the driver's libnvidia-encode.so.1 and for its libnvidia-ml.so.1. It speaks API 12.2, its
// sessions have no codecs, and it opens them with the status FAKE_STATUS. Its one GPU is of compute
// capability FAKE_GPU.

#include <ffnvcodec/nvEncodeAPI.h>

#include <cstdio>
#include <cstdlib>

#include "vpipe/c/export.h"

extern "C" {

VPIPE_API NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(uint32_t* version) {
  *version = 0xc2;
  return NV_ENC_SUCCESS;
}

VPIPE_API NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST* functionList) {
  functionList->nvEncOpenEncodeSessionEx = [](NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS* /*params*/,
                                              void** session) {
    static int only = 0;
    const auto status = static_cast<NVENCSTATUS>(std::atoi(std::getenv("FAKE_STATUS")));
    *session = status == NV_ENC_SUCCESS ? &only : nullptr;
    std::fputs("driver: open\n", stderr);
    return status;
  };
  functionList->nvEncGetEncodeGUIDCount = [](void* /*session*/, uint32_t* count) {
    *count = 0;
    std::fputs("driver: count\n", stderr);
    return NV_ENC_SUCCESS;
  };
  functionList->nvEncDestroyEncoder = [](void* /*session*/) {
    std::fputs("driver: destroy\n", stderr);
    return NV_ENC_SUCCESS;
  };
  return NV_ENC_SUCCESS;
}

VPIPE_API int nvmlInit_v2() {
  return 0;
}

VPIPE_API int nvmlShutdown() {
  return 0;
}

VPIPE_API int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

VPIPE_API int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** /*device*/) {
  return 0;
}

VPIPE_API int nvmlDeviceGetCudaComputeCapability(void* /*device*/, int* major, int* minor) {
  *major = std::atoi(std::getenv("FAKE_GPU")) / 10;
  *minor = std::atoi(std::getenv("FAKE_GPU")) % 10;
  return 0;
}
}
