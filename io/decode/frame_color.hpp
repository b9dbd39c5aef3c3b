#pragma once

#include <vector>

#include "io/base/ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

inline constexpr int kUnspecified = 2;  // H.273

[[nodiscard]] const AVPixFmtDescriptor& layout_of(const AVFrame& frame);
[[nodiscard]] bool is_rgb(const AVFrame& frame);
[[nodiscard]] bool is_grey(const AVFrame& frame);
[[nodiscard]] bool is_hdr(const AVFrame& frame);
[[nodiscard]] bool is_float(const AVFrame& frame);

/// Whether the samples are linear light. Formats that store floats, such as OpenEXR, are linear even where
/// older decoders do not say so. Raw floats come from a tensor, and are not. Nor are DPX and QOI, although
/// FFmpeg and Pillow always tag them as linear.
[[nodiscard]] bool is_linear(const AVFrame& frame, AVCodecID codec);

/// Whether a frame's samples span 0 to 255, by its tag or by the custom of its pixel format.
[[nodiscard]] bool is_full_range(const AVFrame& frame);

/// Whether the frame has alpha in its pixel format or in its palette.
[[nodiscard]] bool has_alpha(const AVFrame& frame);

/// Returns the peak that a container states for HDR video, in cd/m2, or 0.
[[nodiscard]] float peak_nits_of(const AVStream& stream);

/// HDR's static metadata. What is missing or out of range is unset.
struct HdrMetadata {
  std::optional<MasteringDisplay> mastering_display{};
  std::optional<LightLevels> light_levels{};
};

[[nodiscard]] HdrMetadata hdr_metadata_of(const AVStream& stream);
/// Returns the frame's own metadata, and the container's for what the frame lacks.
[[nodiscard]] HdrMetadata hdr_metadata_of(const AVFrame& frame, const HdrMetadata& container);

/// Reads the colours of one video's frames.
class FrameColors {
 public:
  /// `peak_nits` is what the container states, or 0.
  FrameColors(AVCodecID codec, float peak_nits) : codec_(codec), peak_nits_(peak_nits) {}

  FrameColor of(const AVFrame& frame);

 private:
  std::optional<ColorProfile> profile_of(const AVFrame& frame);

  AVCodecID codec_;
  float peak_nits_;  ///< The peak is remembered, since only key frames may state it.
  std::vector<std::uint8_t> icc_;
  std::optional<ColorProfile> profile_;
};

}  // namespace vpipe::io
