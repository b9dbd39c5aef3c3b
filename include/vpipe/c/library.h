#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers)
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#include "vpipe/c/export.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

/// What a call returns. Failures are negative, and `vpipe_last_error` then has the cause.
typedef enum vpipe_status {
  VPIPE_OK = 0,
  VPIPE_AGAIN = 1,  ///< There is no room, or nothing is ready, yet.
  VPIPE_END = 2,    ///< Everything has been received.
  VPIPE_ERROR = -1,
  VPIPE_ERROR_USAGE = -2,   ///< A wrong argument, or a call out of order. It has changed nothing.
  VPIPE_ERROR_MEMORY = -3,  ///< The host's heap is exhausted.
} vpipe_status;

/// Stands for a number that was not given or not measured. A `double` that was not measured is NaN.
enum { VPIPE_UNSET = -1 };

/// Whether a struct that the library hands to a callback has `member`. An older library's struct may lack it.
#define VPIPE_HAS(pointer, member) \
  ((size_t)((const char*)&(pointer)->member - (const char*)(pointer)) < (pointer)->size)

/// One line on the last call that failed on this thread, valid until the next does. Never null.
VPIPE_API const char* vpipe_last_error(void);

/// "major.minor.patch", of the library that was loaded.
VPIPE_API const char* vpipe_version(void);

/// One line on the GPU code in this build.
VPIPE_API const char* vpipe_gpu_build(void);

enum {
  VPIPE_GPU_USABLE,
  VPIPE_GPU_BUILT_WITHOUT_CUDA,
  VPIPE_GPU_NO_DEVICE,
  VPIPE_GPU_OLD_DRIVER,
  VPIPE_GPU_UNSUPPORTED,
  VPIPE_GPU_FAILED,
};

typedef struct vpipe_gpu_probe {
  size_t size;
  int status;  ///< VPIPE_GPU_*
  int emulated;
  char description[256];  ///< The GPU's name if it is usable, otherwise why not and what to do.
  uint64_t memory_bytes;
  int64_t decoder_engines;
} vpipe_gpu_probe;

/// Succeeds even if CUDA device `index` is not usable. Any thread; starts the driver, but no context.
VPIPE_API vpipe_status vpipe_probe_gpu(int index, vpipe_gpu_probe* probe);

VPIPE_API vpipe_status vpipe_gpu_count(int* count);

/// Gives the memory of closed encoders back to the driver. `device_bytes` may be null.
VPIPE_API vpipe_status vpipe_release_idle_memory(size_t* device_bytes);

enum { VPIPE_LOG_DEBUG, VPIPE_LOG_INFO, VPIPE_LOG_WARNING, VPIPE_LOG_ERROR };

/// It is called from any thread, one call at a time, and must not call vpipe.
typedef void (*vpipe_log_handler)(void* user, int level, const char* line);

/// Sends the log, from level `least` up, to `handler`; a null one drops it. Once this returns, the last
/// handler is no longer running.
VPIPE_API vpipe_status vpipe_set_log_handler(vpipe_log_handler handler, void* user, int least);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
