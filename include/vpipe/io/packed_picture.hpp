// A stream's pictures as raw files hold them: three planes, one after another, with no gaps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "vpipe/frame.hpp"

namespace vpipe::io {

[[nodiscard]] inline std::size_t packed_bytes(const VideoFormat& format) {
  return static_cast<std::size_t>(format.width) * format.height * 3 / 2 * format.sample_bytes();
}

/// Returns the planes of the picture whose `packed_bytes` start at `data`.
[[nodiscard]] inline MutablePicture packed_picture(std::uint8_t* data, const VideoFormat& format) {
  const std::ptrdiff_t width = std::ptrdiff_t{format.width} * format.sample_bytes();
  const std::ptrdiff_t luma = width * format.height;
  return {{{data, width}, {data + luma, width / 2}, {data + luma + luma / 4, width / 2}}};
}

}  // namespace vpipe::io
