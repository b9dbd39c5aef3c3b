#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bindings/gstreamer/gstreamer.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::gst {

struct Framing {
  Standard codec = Standard::h264;
  bool has_lengths = false;  ///< Lengths in place of start codes, and the parameter sets in the caps alone.
  bool delimiters = false;
};

struct ParameterSets {
  std::vector<std::uint8_t> vps{};  ///< Only HEVC has one.
  std::vector<std::uint8_t> sps{};
  std::vector<std::uint8_t> pps{};

  /// Returns the twelve bytes of an HEVC stream's profile, tier and level (7.3.3).
  [[nodiscard]] std::vector<std::uint8_t> profile_tier_level() const;

  /// Returns the decoder configuration record of ISO/IEC 14496-15.
  [[nodiscard]] Owned<GstBuffer> codec_data(int bit_depth) const;

  friend bool operator==(const ParameterSets&, const ParameterSets&) = default;
};

/// Returns the parameter sets of an Annex B packet, which are empty if it has none.
[[nodiscard]] ParameterSets parameter_sets_of(std::span<const std::uint8_t> packet, Standard codec);

/// Returns a copy of an Annex B packet, in that framing.
[[nodiscard]] Owned<GstBuffer> framed(std::span<const std::uint8_t> packet, const Framing& framing);

}  // namespace vpipe::gst
