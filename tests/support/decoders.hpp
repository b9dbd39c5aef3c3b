#pragma once

// The two independent judges of a stream.

#include <functional>
#include <span>

#include "support/videos.hpp"

namespace vpipe::test {

/// Gets each decoded picture, as packed I420.
using PictureSink = std::function<void(const Bytes&)>;

/// Both take Annex B, and throw at any error that the decoder can find.
void decode_with_ffmpeg(std::span<const std::uint8_t> stream, const PictureSink& sink);
void decode_with_openh264(std::span<const std::uint8_t> stream, const PictureSink& sink);

/// Each with its start code.
std::vector<std::span<const std::uint8_t>> nal_units(std::span<const std::uint8_t> stream);

inline int nal_type(std::span<const std::uint8_t> unit) {
  return unit[4] & 31;
}

}  // namespace vpipe::test
