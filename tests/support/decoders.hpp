#pragma once

// The independent judges of a stream: FFmpeg, and then OpenH264 or libde265, and NVDEC.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "tests/support/videos.hpp"

namespace vpipe::test {

/// Gets each decoded picture in display order, as packed 4:2:0 of its depth.
using PictureSink = std::function<void(const Bytes&)>;

/// All take Annex B with one slice a picture, and throw at any error that the decoder can find.
void decode_with_ffmpeg(std::span<const std::uint8_t> stream, const PictureSink& sink);
/// Throws if the stream `has_b_slices`, which OpenH264 2.3.1 decodes wrongly.
void decode_with_openh264(std::span<const std::uint8_t> stream, const PictureSink& sink);
/// For HEVC.
void decode_with_libde265(std::span<const std::uint8_t> stream, const PictureSink& sink);
/// On the first GPU. It never falls back to software: it throws, so ask `why_not_nvdec` first.
void decode_with_nvdec(std::span<const std::uint8_t> stream, const PictureSink& sink);

/// The pictures that FFmpeg shows, by their packets' index, when only `packets` that are not empty reach it.
/// It has the defaults that a player has, so it conceals what is missing.
std::map<std::size_t, Bytes> play_with_ffmpeg(std::span<const Bytes> packets);
/// The same for OpenH264, with its concealment on.
std::map<std::size_t, Bytes> play_with_openh264(std::span<const Bytes> packets);

/// Empty if NVDEC is there and takes pictures of this format.
std::optional<std::string> why_not_nvdec(const VideoFormat& format, bool hevc);

/// Whether the stream starts with a VPS, or with the delimiter of HEVC.
bool is_hevc(std::span<const std::uint8_t> stream);

bool has_b_slices(std::span<const std::uint8_t> stream);

/// Each with its start code.
std::vector<std::span<const std::uint8_t>> nal_units(std::span<const std::uint8_t> stream);

inline int nal_type(std::span<const std::uint8_t> unit) {
  return unit[4] & 31;
}

}  // namespace vpipe::test
