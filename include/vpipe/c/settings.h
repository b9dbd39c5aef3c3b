#pragma once

#include "vpipe/c/library.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

enum { VPIPE_PRESET_FAST, VPIPE_PRESET_MEDIUM, VPIPE_PRESET_SLOW, VPIPE_PRESET_ULTRAFAST };
enum { VPIPE_PROFILE_BASELINE, VPIPE_PROFILE_MAIN, VPIPE_PROFILE_HIGH };
enum { VPIPE_TUNE_VISUAL, VPIPE_TUNE_PSNR, VPIPE_TUNE_SSIM };
enum { VPIPE_CODEC_H264, VPIPE_CODEC_HEVC };

/// The members of `vpipe::Settings`, but for `vui` and `idr_pic_id`. Those from `qp` to `gpu_timeout_s` start
/// as VPIPE_UNSET.
typedef struct vpipe_settings {
  size_t size;
  int preset;   ///< VPIPE_PRESET_*
  int profile;  ///< VPIPE_PROFILE_*
  int tune;     ///< VPIPE_TUNE_*
  int low_latency;
  int gop;
  int denoise;
  int slices;
  int gpu;
  int statistics;  ///< Asks for each packet's `psnr_y`.
  int reconstruction;

  int qp;
  int bframes;
  double crf;
  int64_t bitrate;  ///< In bits a second.
  int64_t maxrate;
  int64_t bufsize;
  int64_t peak_bitrate;
  double gpu_timeout_s;

  int intra_refresh;
  int one_frame_buffer;
  int recovery_frames;
  int frames_held;  ///< Starts as VPIPE_UNSET.

  const int* gpus;  ///< `gpu_count` of them, read during the call that gets the settings.
  size_t gpu_count;

  int scene_cuts;
  int b_adapt;
  int b_layers;
  int min_qp;
  int max_qp;
  // These start as VPIPE_UNSET.
  int look_ahead;
  int references;
  int i_qp;
  int b_qp;
  int level;
  int64_t refresh_frames;

  int64_t long_term_references;

  int codec;  ///< VPIPE_CODEC_*
  int lossless;
} vpipe_settings;

/// Fills in the defaults. `size` is the struct's sizeof.
VPIPE_API vpipe_status vpipe_settings_init(vpipe_settings* settings, size_t size);

/// Makes the checks that opening an encoder does, with no GPU.
VPIPE_API vpipe_status vpipe_settings_validate(const vpipe_settings* settings);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
