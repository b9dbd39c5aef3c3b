#pragma once

#include "vpipe/c/frame.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

/// The analysis stages, for planes of the caller's own. Only one thread at a time may use it.
typedef struct vpipe_stages vpipe_stages;

/// They run on CUDA device `gpu`, or with VPIPE_UNSET on the calling thread. Both give the same results.
VPIPE_API vpipe_status vpipe_stages_open(int gpu, vpipe_stages** stages);

/// Blocks until the work that it queued has ended. Null is ignored.
VPIPE_API void vpipe_stages_close(vpipe_stages* stages);

VPIPE_API vpipe_status vpipe_stages_device_memory(const vpipe_stages* stages, size_t* bytes);

typedef struct vpipe_sample_plane {
  const void* data;  ///< A job's `filtered` plane is written, and so is a stencil's `result`.
  ptrdiff_t pitch;
  int width;
  int height;
  int memory;   ///< VPIPE_MEMORY_*
  int samples;  ///< VPIPE_SAMPLES_*. Only a reduction and a stencil take floating-point ones.
} vpipe_sample_plane;

/// An array, in host or device memory, of the record that the job names. Blocks go row by row.
typedef struct vpipe_records {
  void* data;
  size_t count;
  int64_t memory;  ///< VPIPE_MEMORY_*
} vpipe_records;

/// The vector from a block to its match, in whole samples. Positive is right and down.
typedef struct vpipe_block_vector {
  int16_t x;
  int16_t y;
} vpipe_block_vector;

typedef struct vpipe_block_motion {
  vpipe_block_vector vector;
  uint32_t distortion;  ///< The sum of squared differences.
  uint32_t cost;        ///< The distortion plus lambda times the vector's bits.
} vpipe_block_motion;

typedef struct vpipe_motion_settings {
  size_t size;
  int block_size;  ///< 8, 16, 32 or 64.
  int range;       ///< How far each way from the predictor.
  int64_t lambda;  ///< The price of a bit.
} vpipe_motion_settings;

VPIPE_API vpipe_status vpipe_motion_settings_init(vpipe_motion_settings* settings, size_t size);

typedef struct vpipe_motion_job {
  size_t size;
  vpipe_sample_plane plane;
  vpipe_sample_plane reference;
  vpipe_records motion;      ///< A `vpipe_block_motion` for each block.
  vpipe_records predictors;  ///< A `vpipe_block_vector` for each block, or none. They are only read.
} vpipe_motion_job;

typedef struct vpipe_intra_job {
  size_t size;
  vpipe_sample_plane plane;
  vpipe_records costs;  ///< A `uint32_t` for each block.
} vpipe_intra_job;

typedef struct vpipe_denoise_job {
  size_t size;
  vpipe_sample_plane plane;
  vpipe_sample_plane filtered;
} vpipe_denoise_job;

typedef struct vpipe_plane_sums {
  double sum;
  double sum_of_squares;
  double minimum;
  double maximum;
  double squared_error;  ///< With no reference this is 0, and so is the PSNR.
  double psnr;
} vpipe_plane_sums;

typedef struct vpipe_reduce_job {
  size_t size;
  vpipe_sample_plane plane;
  vpipe_records sums;            ///< A `vpipe_plane_sums` for each plane.
  vpipe_sample_plane reference;  ///< It has no `data` if there is none.
  double peak;                   ///< For the PSNR. 0 is 255 for 8-bit samples, and 1 for the others.
  int64_t count;                 ///< A stack of this many planes; 0 is 1.
  ptrdiff_t stride;              ///< The bytes from one plane of the stack to the next.
  ptrdiff_t reference_stride;
} vpipe_reduce_job;

/// Each takes an array of `count` jobs. If all that they name is device memory, the work is queued on
/// `cuda_stream`, a `cudaStream_t`; otherwise the call blocks until it is done. Null `settings` are the
/// defaults.
VPIPE_API vpipe_status vpipe_stages_search_motion(vpipe_stages* stages, const vpipe_motion_job* jobs,
                                                  size_t count, const vpipe_motion_settings* settings,
                                                  void* cuda_stream);
VPIPE_API vpipe_status vpipe_stages_intra_costs(vpipe_stages* stages, const vpipe_intra_job* jobs,
                                                size_t count, int block_size, void* cuda_stream);
VPIPE_API vpipe_status vpipe_stages_denoise(vpipe_stages* stages, const vpipe_denoise_job* jobs, size_t count,
                                            int strength, void* cuda_stream);
VPIPE_API vpipe_status vpipe_stages_reduce(vpipe_stages* stages, const vpipe_reduce_job* jobs, size_t count,
                                           void* cuda_stream);

/// An iterated 4-neighbour stencil on a plane of floats, as in vpipe/stencil.hpp. Only one thread at a time
/// may use it.
typedef struct vpipe_stencil vpipe_stencil;

/// Zeros are the defaults. None of these changes a result.
typedef struct vpipe_stencil_settings {
  size_t size;
  const int* gpus;  ///< A part of the plane for each, which may repeat; with none, the calling thread works.
  size_t gpu_count;
  size_t memory_budget;  ///< The most bytes to hold on each GPU. A plane that needs more is streamed.
  int64_t fused;         ///< Iterations in one pass over memory, up to 8.
} vpipe_stencil_settings;

/// Null `settings` are the defaults.
VPIPE_API vpipe_status vpipe_stencil_open(const vpipe_stencil_settings* settings, vpipe_stencil** stencil);

/// Null is ignored.
VPIPE_API void vpipe_stencil_close(vpipe_stencil* stencil);

VPIPE_API vpipe_status vpipe_stencil_device_memory(const vpipe_stencil* stencil, size_t* bytes);

/// `result` may be `plane` itself. If either is on a device, the work follows what is now on `cuda_stream`.
/// Blocks until it is done.
VPIPE_API vpipe_status vpipe_stencil_run(vpipe_stencil* stencil, const vpipe_sample_plane* plane,
                                         const vpipe_sample_plane* result, int iterations, void* cuda_stream);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
