#pragma once
// What the NAL units of H.264 and HEVC have in common.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "vpipe/directions.hpp"

namespace vpipe::nal {

/// Appends a start code, a NAL unit's `header` and its escaped `rbsp`.
void append_unit(std::initializer_list<std::uint8_t> header, std::span<const std::uint8_t> rbsp,
                 std::vector<std::uint8_t>& out);

/// Appends one NAL unit with all of `messages`, if there are any.
void append_sei(std::initializer_list<std::uint8_t> header, std::span<const Sei> messages,
                std::vector<std::uint8_t>& out);

/// The offset of the first slice's start code in an Annex B packet. `is_slice` gets the first byte of a
/// header.
std::size_t first_slice_at(std::span<const std::uint8_t> packet, bool (*is_slice)(std::uint8_t));

}  // namespace vpipe::nal
