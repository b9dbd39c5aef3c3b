#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Returns the RGB space that an ICC profile describes. Returns nothing if the profile has no RGB primaries,
/// or is as good as sRGB, which video shows as it is.
[[nodiscard]] std::optional<ColorProfile> read_icc_profile(std::span<const std::uint8_t> icc);

}  // namespace vpipe::io
