// What NVENC's configurations of H.264 and of HEVC have in common, under one set of names.
#pragma once

#include <cstdint>

#include "bindings/nvenc/api/statuses.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nvenc {

struct CodecConfig {
  Standard codec = Standard::h264;
  int level = 0;  ///< Ten times the level, or 0 for the lowest that fits.
  int bit_depth = 8;
  NV_ENC_CONFIG_H264_VUI_PARAMETERS vui{};  ///< HEVC's has the same type.
  std::uint32_t idr_period = 0;
  std::uint32_t dpb_frames = 0;
  std::uint32_t list0_references = 0;
  std::uint32_t list1_references = 0;
  NV_ENC_BFRAME_REF_MODE b_references{};
  std::uint32_t slice_mode = 0;
  std::uint32_t slice_mode_data = 0;
  std::uint32_t refresh_period = 0;  ///< It is 0 unless there is intra refresh.
  std::uint32_t refresh_frames = 0;
  bool disables_parameter_sets = false;
  bool repeats_parameter_sets = false;
  bool delimiters = false;
  bool filler = false;
  int qp_map_block = 16;  ///< The side of the blocks that a QP map has a value for.

  // Only H.264 sets these.
  bool hierarchical_b = false;
  bool picture_timing = false;
  bool buffering_periods = false;
  bool time_codes = false;
};

/// Throws a `Refusal` for a tool of that codec's which vpipe lacks.
[[nodiscard]] CodecConfig codec_config_of(const NV_ENC_CONFIG& config, Standard codec);

}  // namespace vpipe::nvenc
