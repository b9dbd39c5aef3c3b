// What a session says that it can do, and the presets that it offers.
#pragma once

#include <array>
#include <span>

#include "bindings/nvenc/api/statuses.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nvenc {

inline constexpr int kMostBFrames = 15;

inline constexpr std::array kInputFormats{NV_ENC_BUFFER_FORMAT_NV12, NV_ENC_BUFFER_FORMAT_YV12,
                                          NV_ENC_BUFFER_FORMAT_IYUV, NV_ENC_BUFFER_FORMAT_ARGB,
                                          NV_ENC_BUFFER_FORMAT_ABGR};

void require_h264(const GUID& codec);

[[nodiscard]] std::span<const GUID> profile_guids();
[[nodiscard]] Profile profile_of(const GUID& guid);

[[nodiscard]] int capability(int which);

/// P1 to P7, and then the presets that API 12.1 dropped.
[[nodiscard]] std::span<const GUID> preset_guids();

struct TunedPreset {
  int number;  ///< The 4 of P4.
  NV_ENC_TUNING_INFO tuning;
  bool is_legacy = false;

  [[nodiscard]] Preset preset() const { return kNvencPresets.at(number - 1); }
  [[nodiscard]] bool is_live() const {
    return tuning == NV_ENC_TUNING_INFO_LOW_LATENCY || tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
  }
};

/// A null GUID is P4. A legacy preset brings its own tuning.
[[nodiscard]] TunedPreset preset_of(const GUID& guid, NV_ENC_TUNING_INFO tuning);

/// Its `version` is left zero.
[[nodiscard]] NV_ENC_CONFIG preset_config(const TunedPreset& preset);

}  // namespace vpipe::nvenc
