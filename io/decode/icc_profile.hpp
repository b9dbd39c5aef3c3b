#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "vpipe/frame.hpp"

namespace vpipe::io {

/// The RGB space that an ICC profile describes. Empty if it is as good as sRGB, which video shows as it is,
/// or if the profile has no RGB primaries.
[[nodiscard]] std::optional<ColorProfile> read_icc_profile(std::span<const std::uint8_t> icc);

}  // namespace vpipe::io
