#pragma once

#include <cstdint>
#include <span>

namespace vpipe::io {

/// Whether a TIFF is compressed as JPEG, and is no DNG. FFmpeg gives a blank frame for it, and no error.
[[nodiscard]] bool is_jpeg_tiff(std::span<const std::uint8_t> file);

}  // namespace vpipe::io
