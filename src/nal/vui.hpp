#pragma once

#include "src/base/bit_writer.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nal {

/// Writes the start of `vui_parameters`, from the aspect ratio to the chroma location. It is the same in
/// H.264 and HEVC.
void write_picture_description(const VideoFormat& format, const Vui& vui, BitWriter& out);

}  // namespace vpipe::nal
