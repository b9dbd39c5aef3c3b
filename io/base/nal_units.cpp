#include "include/vpipe/io/nal_units.hpp"

#include <algorithm>
#include <cstring>

namespace vpipe::io {
namespace {

constexpr std::uint8_t kStartCode[] = {0, 0, 1};

std::size_t find_start_code(std::span<const std::uint8_t> bytes) {
  const void* found =
      bytes.empty() ? nullptr : memmem(bytes.data(), bytes.size(), kStartCode, sizeof kStartCode);
  return found != nullptr ? static_cast<const std::uint8_t*>(found) - bytes.data() : bytes.size();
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

}  // namespace vpipe::io
