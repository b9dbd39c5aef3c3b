#pragma once

#include "vpipe/c/frame.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

enum { VPIPE_MAX_CUSTOM_STAGES = 4 };

/// One coded picture, and its `vpipe::FrameStats`. A figure that was not measured is NaN or VPIPE_UNSET.
/// What it points to is the encoder's, and valid until the next call that receives, or the callback's return.
typedef struct vpipe_packet {
  size_t size;
  const uint8_t* data;  ///< Annex B; a key frame starts with its parameter sets.
  size_t bytes;
  int64_t pts;
  int64_t dts;
  int64_t duration;
  int keyframe;                   ///< A decoder can start here; with intra refresh, it may be a P picture.
  int type;                       ///< 'I', 'P' or 'B'.
  vpipe_plane reconstruction[3];  ///< Null without `vpipe_settings.reconstruction`.

  int64_t frame;  ///< Counts from 0 in the order of submission.
  int qp;
  int scene_cut;
  int64_t cost;
  double psnr_y;  ///< Ask for it with `vpipe_settings.statistics`.
  double clipped;
  double latency_us;

  double gpu_us;
  double gpu_utilization;
  /// This and the busy clock are read at the beginning and the end of the interval.
  int64_t gpu_elapsed_ns[2];
  int64_t gpu_busy_ns[2];

  double filter_us;
  double cost_us;
  double reduce_us;
  double decide_us;
  double reconstruct_us;
  double deblock_us;
  double entropy_us;
  double custom_us[VPIPE_MAX_CUSTOM_STAGES];

  double input_wait_us;
  double encode_wait_us;
  double output_wait_us;

  int64_t capture_us;  ///< The frame's.
} vpipe_packet;

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
