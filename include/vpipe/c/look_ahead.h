#pragma once

#include "vpipe/c/frame.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

/// Analyses a video for another encoder: each frame gives one analysis, in order. Only one thread at a time
/// may use it.
typedef struct vpipe_look_ahead vpipe_look_ahead;

typedef struct vpipe_look_ahead_settings {
  size_t size;
  int gpu;          ///< The CUDA device. It starts as VPIPE_UNSET, which is the calling thread.
  int depth;        ///< How many later frames a frame's QP offsets take into account.
  double strength;  ///< How far a QP falls each time that the frames which show its macroblock double.
  int denoise;
  int pictures;     ///< Whether to hand out the filtered pictures.
  int64_t results;  ///< VPIPE_MEMORY_HOST, or with a GPU VPIPE_MEMORY_DEVICE.
} vpipe_look_ahead_settings;

VPIPE_API vpipe_status vpipe_look_ahead_settings_init(vpipe_look_ahead_settings* settings, size_t size);

/// How a 16x16 macroblock matches the frame before. The costs are RD costs, as in vpipe/stage_jobs.hpp.
typedef struct vpipe_macroblock_analysis {
  int16_t quarters_x;  ///< The vector, in quarter samples.
  int16_t quarters_y;
  uint32_t inter_cost;
  uint32_t intra_cost;
} vpipe_macroblock_analysis;

/// What it points to is the look-ahead's, and valid until the next call that receives.
typedef struct vpipe_frame_analysis {
  size_t size;
  int64_t frame;
  int64_t pts;
  int64_t duration;
  uint64_t inter_cost;
  uint64_t intra_cost;
  int scene_cut;
  int memory;  ///< Where the macroblocks, the offsets and the picture lie.
  size_t macroblock_count;
  const vpipe_macroblock_analysis* macroblocks;  ///< Row by row, as are the offsets.
  const float* qp_offsets;
  vpipe_plane picture[3];  ///< Null without `vpipe_look_ahead_settings.pictures`.
} vpipe_frame_analysis;

/// Null `settings` are the defaults. On failure, `*look_ahead` is null.
VPIPE_API vpipe_status vpipe_look_ahead_open(const vpipe_video_format* format,
                                             const vpipe_look_ahead_settings* settings,
                                             vpipe_look_ahead** look_ahead);

/// Blocks until the GPU has let go of the frames. Null is ignored.
VPIPE_API void vpipe_look_ahead_close(vpipe_look_ahead* look_ahead);

/// Returns VPIPE_AGAIN if an analysis must be received first.
VPIPE_API vpipe_status vpipe_look_ahead_submit(vpipe_look_ahead* look_ahead, const vpipe_frame* frame);

VPIPE_API vpipe_status vpipe_look_ahead_finish(vpipe_look_ahead* look_ahead);

/// Blocks for the next analysis. Returns VPIPE_AGAIN if that needs more frames, and VPIPE_END after the last.
/// Results on the device last for the work that is queued on `cuda_stream` before the next call.
VPIPE_API vpipe_status vpipe_look_ahead_receive(vpipe_look_ahead* look_ahead, vpipe_frame_analysis* analysis,
                                                void* cuda_stream);

VPIPE_API vpipe_status vpipe_look_ahead_device_memory(const vpipe_look_ahead* look_ahead, size_t* bytes);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
