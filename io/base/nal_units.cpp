#include "include/vpipe/io/nal_units.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace vpipe::io {
namespace {

constexpr std::uint8_t kStartCode[] = {0, 0, 1};

std::size_t find_start_code(std::span<const std::uint8_t> bytes) {
  const void* found =
      bytes.empty() ? nullptr : memmem(bytes.data(), bytes.size(), kStartCode, sizeof kStartCode);
  return found != nullptr ? static_cast<const std::uint8_t*>(found) - bytes.data() : bytes.size();
}

/// Table 7-1 of H.264.
NalKind h264_kind(int type) {
  if (type <= 5) return type == 5 ? NalKind::idr_slice : NalKind::slice;
  constexpr std::array kFromSps{NalKind::sps, NalKind::pps, NalKind::delimiter};
  return type >= 7 && type <= 9 ? kFromSps[type - 7] : NalKind::other;
}

/// Table 7-1 of H.265.
NalKind hevc_kind(int type) {
  if (type < 32) return type == 19 || type == 20 ? NalKind::idr_slice : NalKind::slice;
  constexpr std::array kFromVps{NalKind::vps, NalKind::sps, NalKind::pps, NalKind::delimiter};
  return type <= 35 ? kFromVps[type - 32] : NalKind::other;
}

}  // namespace

std::span<const std::uint8_t> NalUnits::next() {
  const std::size_t prefix = length_bytes_ != 0 ? length_bytes_ : find_start_code(rest_) + sizeof kStartCode;
  if (prefix > rest_.size()) return {};
  const auto body = rest_.subspan(prefix);
  std::size_t length = 0;
  for (const std::uint8_t byte : rest_.first(length_bytes_)) length = length << 8 | byte;
  if (length_bytes_ == 0) length = find_start_code(body);
  if (length > body.size()) return {};
  while (length_bytes_ == 0 && length > 0 && body[length - 1] == 0) --length;  // They are the next one's.
  rest_ = body.subspan(length);
  return body.first(length);
}

NalKind kind_of(std::span<const std::uint8_t> unit, Standard codec) {
  return codec == Standard::hevc ? hevc_kind(unit[0] >> 1 & 63) : h264_kind(unit[0] & 31);
}

std::span<const std::uint8_t> find_unit(std::span<const std::uint8_t> packet, NalKind kind, Standard codec) {
  NalUnits units(packet, 0);
  auto unit = units.next();
  while (!unit.empty() && kind_of(unit, codec) != kind) unit = units.next();
  return unit;
}

std::vector<std::uint8_t> unescaped(std::span<const std::uint8_t> unit) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < unit.size(); ++i) {
    if (i < 2 || unit[i] != 3 || unit[i - 1] != 0 || unit[i - 2] != 0) bytes.push_back(unit[i]);
  }
  return bytes;
}

}  // namespace vpipe::io
