#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bindings/gstreamer/gstreamer.hpp"

namespace vpipe::gst {

struct Framing {
  bool avc = false;  ///< Lengths in place of start codes, and the parameter sets in the caps alone.
  bool delimiters = false;
};

struct ParameterSets {
  std::vector<std::uint8_t> sps{};
  std::vector<std::uint8_t> pps{};

  /// The AVCDecoderConfigurationRecord of ISO/IEC 14496-15.
  [[nodiscard]] Owned<GstBuffer> codec_data() const;

  friend bool operator==(const ParameterSets&, const ParameterSets&) = default;
};

/// Returns the parameter sets of an Annex B packet, which are empty if it has none.
[[nodiscard]] ParameterSets parameter_sets_of(std::span<const std::uint8_t> packet);

/// Returns a copy of an Annex B packet, in that framing.
[[nodiscard]] Owned<GstBuffer> framed(std::span<const std::uint8_t> packet, const Framing& framing);

}  // namespace vpipe::gst
