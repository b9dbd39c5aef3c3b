// The caller's structures, from API 11.1 to 13.1. Most members lie in the same place in all of them, so we
// can be built with any of those headers. This file reads the members that are newer or have moved.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "bindings/nvenc/api/statuses.hpp"

namespace vpipe::nvenc {

// As `NvEncodeAPIGetMaxSupportedVersion` gives them.
inline constexpr std::uint32_t kOldestApi = 0xb1;
inline constexpr std::uint32_t kNewestApi = 0xd1;

// These take an `apiVersion`, or a structure's `version`.
[[nodiscard]] constexpr std::uint32_t api_of(std::uint32_t version) {
  return (version & 0xffff) << 4 | (version >> 24 & 15);
}
[[nodiscard]] bool is_known_api(std::uint32_t version);

/// What the versions of one structure have in common.
struct Shape {
  const char* name;
  int oldest_revision;
  int newest_revision;
  std::size_t least_bytes;
};

template <class T>
inline constexpr Shape kShape{};
// clang-format off
template <> inline constexpr Shape kShape<NV_ENCODE_API_FUNCTION_LIST>{"NV_ENCODE_API_FUNCTION_LIST", 2, 2, 2552};
template <> inline constexpr Shape kShape<NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS>{"NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS", 1, 1, 1552};
template <> inline constexpr Shape kShape<NV_ENC_CAPS_PARAM>{"NV_ENC_CAPS_PARAM", 1, 1, 256};
template <> inline constexpr Shape kShape<NV_ENC_PRESET_CONFIG>{"NV_ENC_PRESET_CONFIG", 4, 5, 5128};
template <> inline constexpr Shape kShape<NV_ENC_CONFIG>{"NV_ENC_CONFIG", 7, 9, 3584};
template <> inline constexpr Shape kShape<NV_ENC_INITIALIZE_PARAMS>{"NV_ENC_INITIALIZE_PARAMS", 5, 7, 1800};
template <> inline constexpr Shape kShape<NV_ENC_RECONFIGURE_PARAMS>{"NV_ENC_RECONFIGURE_PARAMS", 1, 2, 1816};
template <> inline constexpr Shape kShape<NV_ENC_SEQUENCE_PARAM_PAYLOAD>{"NV_ENC_SEQUENCE_PARAM_PAYLOAD", 1, 1, 1544};
template <> inline constexpr Shape kShape<NV_ENC_CREATE_INPUT_BUFFER>{"NV_ENC_CREATE_INPUT_BUFFER", 1, 2, 776};
template <> inline constexpr Shape kShape<NV_ENC_LOCK_INPUT_BUFFER>{"NV_ENC_LOCK_INPUT_BUFFER", 1, 1, 1544};
template <> inline constexpr Shape kShape<NV_ENC_REGISTER_RESOURCE>{"NV_ENC_REGISTER_RESOURCE", 3, 5, 1536};
template <> inline constexpr Shape kShape<NV_ENC_MAP_INPUT_RESOURCE>{"NV_ENC_MAP_INPUT_RESOURCE", 4, 4, 1544};
template <> inline constexpr Shape kShape<NV_ENC_CREATE_BITSTREAM_BUFFER>{"NV_ENC_CREATE_BITSTREAM_BUFFER", 1, 1, 776};
template <> inline constexpr Shape kShape<NV_ENC_PIC_PARAMS>{"NV_ENC_PIC_PARAMS", 4, 7, 3344};
template <> inline constexpr Shape kShape<NV_ENC_LOCK_BITSTREAM>{"NV_ENC_LOCK_BITSTREAM", 1, 2, 1544};
// clang-format on

void check_structure(const void* pointer, const Shape& shape);

/// The caller's structure, once its pointer and its version have been checked. It may be a few bytes shorter
/// than our header's, so it must not be copied whole.
template <class T>
T& checked(T* pointer) {
  static_assert(kShape<T>.least_bytes > 0);
  check_structure(pointer, kShape<T>);
  return *pointer;
}

/// What initialises or reconfigures a session.
struct Request {
  NV_ENC_INITIALIZE_PARAMS init{};  ///< Its `encodeConfig` is null.
  std::optional<NV_ENC_CONFIG> config{};
  bool reset = false;
  bool force_idr = false;

  [[nodiscard]] bool wants_output_on_device() const;
  [[nodiscard]] bool wants_reconstruction_or_block_statistics() const;
  [[nodiscard]] bool wants_saved_states() const;
};

[[nodiscard]] Request read_request(NV_ENC_INITIALIZE_PARAMS* params);
[[nodiscard]] Request read_request(NV_ENC_RECONFIGURE_PARAMS* params);

// The caller of an older API leaves these members zero, because they are reserved there.

[[nodiscard]] bool wants_external_look_ahead(const NV_ENC_RC_PARAMS& rate);
[[nodiscard]] bool wants_time_codes(const NV_ENC_CONFIG_H264& h264);
/// The greater of the input's and the output's, or 0.
[[nodiscard]] std::uint32_t bit_depth_of(const NV_ENC_CONFIG_H264& h264);

struct NewerHevcConfig {
  int bit_depth;  ///< That of the output.
  bool time_codes;
  bool temporal_layers;
  bool multiview;
  bool disables_deblocking;
};

[[nodiscard]] NewerHevcConfig newer_members_of(const NV_ENC_CONFIG_HEVC& hevc);

/// HDR's metadata for one picture of HEVC. Each points to API 13.0's structure, or is null.
struct PictureGrading {
  const std::uint16_t* light_levels;
  const std::uint16_t* mastering_display;
};

/// Leaves out what `config` does not ask to be written.
[[nodiscard]] PictureGrading grading_of(const NV_ENC_PIC_PARAMS_HEVC& picture,
                                        const NV_ENC_CONFIG_HEVC& config);

struct Tick {
  std::uint32_t num_units = 0;
  std::uint32_t time_scale = 0;
};

/// Zeros unless the caller gave one.
[[nodiscard]] Tick tick_of(const NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui);

/// Where the chroma planes start, in bytes, or zeros if they follow the luma.
[[nodiscard]] std::array<std::uint32_t, 2> chroma_offsets_of(const NV_ENC_REGISTER_RESOURCE& resource);

[[nodiscard]] std::span<const std::int8_t> qp_map_of(const NV_ENC_PIC_PARAMS& picture);

struct TimeCode {
  bool discontinuity;
  bool drops_frames;
  unsigned frames;
  unsigned seconds;
  unsigned minutes;
  unsigned hours;
  std::uint32_t offset;
};

/// The picture's first clock timestamp. It is meant only if the session `wants_time_codes`.
[[nodiscard]] std::optional<TimeCode> time_code_of(const NV_ENC_PIC_PARAMS& picture);

void set_display_index(NV_ENC_LOCK_BITSTREAM& lock, std::uint32_t index);

}  // namespace vpipe::nvenc
