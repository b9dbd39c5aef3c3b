// What a session says that it can do, and the presets that it offers.
#pragma once

#include <array>
#include <span>

#include "bindings/nvenc/api/statuses.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nvenc {

inline constexpr int kMostBFrames = 15;

[[nodiscard]] std::span<const GUID> codec_guids();
/// Refuses any other codec than H.264 and HEVC.
[[nodiscard]] Standard codec_of(const GUID& guid);

[[nodiscard]] std::span<const NV_ENC_BUFFER_FORMAT> input_formats(Standard codec);

[[nodiscard]] std::span<const GUID> profile_guids(Standard codec);
/// HEVC's profile follows from its depth, so for it this is the default of `Settings::profile`.
[[nodiscard]] Profile profile_of(const GUID& guid, Standard codec);

[[nodiscard]] int capability(int which, Standard codec);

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
[[nodiscard]] TunedPreset preset_of(const GUID& guid, NV_ENC_TUNING_INFO tuning, Standard codec);

/// Its `version` is left zero.
[[nodiscard]] NV_ENC_CONFIG preset_config(const TunedPreset& preset, Standard codec);

}  // namespace vpipe::nvenc
