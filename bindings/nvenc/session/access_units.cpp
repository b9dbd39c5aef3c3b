#include "bindings/nvenc/session/access_units.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe::nvenc {
namespace {

constexpr std::array<std::uint8_t, 4> kStartCode{0, 0, 0, 1};
constexpr std::uint8_t kTrailingBits = 0x80;

void start_nal_unit(std::uint8_t type, std::vector<std::uint8_t>& out) {
  out.insert(out.end(), kStartCode.begin(), kStartCode.end());
  out.push_back(type);
}

void append_delimiter(PictureType type, std::vector<std::uint8_t>& out) {  // 7.3.2.4
  start_nal_unit(9, out);
  const int primary_pic_type = type == PictureType::i ? 0 : type == PictureType::p ? 1 : 2;
  out.push_back(primary_pic_type << 5 | kTrailingBits >> 3);
}

}  // namespace

void AccessUnits::write(const Packet& packet, const Packaging& packaging, bool forces_parameter_sets,
                        std::vector<std::uint8_t>& out) {
  using enum Packaging::ParameterSets;
  out.clear();
  if (packaging.delimiter) append_delimiter(packet.stats.type, out);
  const bool is_due = std::exchange(is_first_, false) ? packaging.parameter_sets != never
                                                      : packaging.parameter_sets == always && packet.keyframe;
  if (is_due || forces_parameter_sets) out.insert(out.end(), parameter_sets_.begin(), parameter_sets_.end());
  const auto rest = packet.data.subspan(packet.keyframe ? parameter_sets_.size() : 0);
  out.insert(out.end(), rest.begin(), rest.end());
  if (packaging.inflow > 0) fill(packaging, out);
}

/// Filler data takes only the bits that would overflow the buffer, which rate control has given up (7.3.2.7).
void AccessUnits::fill(const Packaging& packaging, std::vector<std::uint8_t>& out) {
  constexpr int kEmptyFillerBytes = 6;
  const double next = std::min(fullness_.value_or(0.9 * packaging.bufsize), packaging.bufsize) -
                      8.0 * static_cast<double>(out.size()) + packaging.inflow;
  const auto bytes = static_cast<std::int64_t>(std::floor((next - packaging.bufsize) / 8));
  fullness_ = next;
  if (bytes < kEmptyFillerBytes) return;
  start_nal_unit(12, out);
  out.insert(out.end(), bytes - kEmptyFillerBytes, 0xff);
  out.push_back(kTrailingBits);
  fullness_ = next - 8.0 * static_cast<double>(bytes);
}

std::uint32_t find_slices(std::span<const std::uint8_t> unit, std::uint32_t* offsets) {
  std::uint32_t count = 0;
  for (auto rest = unit; !rest.empty();) {
    const auto found = std::ranges::search(rest, kStartCode);
    rest = {found.end(), rest.end()};
    if (rest.empty() || ((rest[0] & 31) != 1 && (rest[0] & 31) != 5)) continue;
    if (offsets != nullptr) offsets[count] = found.data() - unit.data();
    ++count;
  }
  return count;
}

}  // namespace vpipe::nvenc
