#include "bindings/nvenc/session/access_units.hpp"

#include <algorithm>
#include <cmath>

namespace vpipe::nvenc {
namespace {

constexpr std::array<std::uint8_t, 4> kStartCode{0, 0, 0, 1};
constexpr std::uint8_t kTrailingBits = 0x80;

/// A nal_unit_type in each codec.
struct UnitType {
  std::uint8_t h264;
  std::uint8_t hevc;
};

constexpr UnitType kSeiUnit{6, 39};
constexpr UnitType kDelimiterUnit{9, 35};
constexpr UnitType kFillerUnit{12, 38};

void start_nal_unit(UnitType type, Standard codec, std::vector<std::uint8_t>& out) {
  out.insert(out.end(), kStartCode.begin(), kStartCode.end());
  out.push_back(codec == Standard::hevc ? type.hevc << 1 : type.h264);
  if (codec == Standard::hevc) out.push_back(1);  // nuh_temporal_id_plus1
}

bool starts_slice(std::uint8_t header, Standard codec) {
  return codec == Standard::hevc ? header >> 1 < 32 : (header & 31) == 1 || (header & 31) == 5;
}

void append_delimiter(PictureType type, Standard codec, std::vector<std::uint8_t>& out) {  // 7.3.2.4
  start_nal_unit(kDelimiterUnit, codec, out);
  const int primary_pic_type = type == PictureType::i ? 0 : type == PictureType::p ? 1 : 2;
  out.push_back(primary_pic_type << 5 | kTrailingBits >> 3);
}

/// Filler data takes the bits that would overflow the buffer, which rate control has given up (7.3.2.7). An
/// HRD allows no overflow at all, so for it the size is rounded up.
void append_filler(double excess_bits, const Packaging& packaging, std::vector<std::uint8_t>& out) {
  const bool rounds_up = packaging.hrd;
  const int empty = packaging.empty_filler_bytes();
  if (excess_bits <= 0 || (!rounds_up && excess_bits < 8 * empty)) return;
  const auto bytes = static_cast<std::int64_t>(rounds_up ? std::ceil(excess_bits / 8) : excess_bits / 8);
  start_nal_unit(kFillerUnit, packaging.codec, out);
  out.insert(out.end(), std::max<std::int64_t>(bytes - empty, 0), 0xff);
  out.push_back(kTrailingBits);
}

double bits_in_a_tick(const Cap& cap) {
  return static_cast<double>(cap.maxrate) / 90'000;
}

}  // namespace

Timing AccessUnits::timing_of(const Packet& packet, const Submission& frame) {
  const Packaging& packaging = frame.packaging;
  Timing timing{.time_code = frame.time_code};
  if (!packaging.hrd) return timing;
  timing.delays = {static_cast<std::uint32_t>(2 * (written_ - period_start_)),
                   static_cast<std::uint32_t>(2 * (packet.stats.frame - written_ + packaging.reordering))};
  if (!packet.keyframe) return timing;
  const double tick = bits_in_a_tick(packaging.cap);
  const auto time_of = [&](double bits) {
    return static_cast<std::uint32_t>(std::max(bits / tick + 1e-6, 1.0));
  };
  timing.period = {time_of(fullness_),
                   time_of(static_cast<double>(packaging.cap.bufsize)) - time_of(fullness_)};
  period_start_ = written_;
  return timing;
}

void AccessUnits::write(const Packet& packet, const Submission& frame, std::vector<std::uint8_t>& out) {
  using enum Packaging::ParameterSets;
  const Packaging& packaging = frame.packaging;
  const auto bufsize = static_cast<double>(packaging.cap.bufsize);
  fullness_ = written_ == 0 ? 0.9 * bufsize : std::min(fullness_, bufsize);
  if (written_ == 0 &&
      packaging.hrd) {  // The first delay is in whole ticks, and all later ones follow from it.
    const double tick = bits_in_a_tick(packaging.cap);
    fullness_ = std::ceil(fullness_ / tick) * tick;
  }

  out.clear();
  if (packaging.delimiter) append_delimiter(packet.stats.type, packaging.codec, out);
  const bool is_due = written_ == 0 ? packaging.parameter_sets != never
                                    : packaging.parameter_sets == always && packet.keyframe;
  if (is_due || frame.forces_parameter_sets)
    out.insert(out.end(), parameter_sets_.begin(), parameter_sets_.end());
  if (packaging.timing) {
    start_nal_unit(kSeiUnit, packaging.codec, out);
    append_timing(timing_of(packet, frame), out);
  }
  const auto rest = packet.data.subspan(packet.keyframe ? parameter_sets_.size() : 0);
  out.insert(out.end(), rest.begin(), rest.end());

  const auto next_fullness = [&] {
    return fullness_ - 8.0 * static_cast<double>(out.size()) + packaging.inflow;
  };
  if (packaging.filler) append_filler(next_fullness() - bufsize, packaging, out);
  fullness_ = next_fullness();
  ++written_;
}

std::uint32_t find_slices(std::span<const std::uint8_t> unit, Standard codec, std::uint32_t* offsets) {
  std::uint32_t count = 0;
  for (auto rest = unit; !rest.empty();) {
    const auto found = std::search(rest.begin(), rest.end(), kStartCode.begin(), kStartCode.end());
    if (found == rest.end()) break;
    rest = {found + kStartCode.size(), rest.end()};
    if (rest.empty() || !starts_slice(rest[0], codec)) continue;
    if (offsets != nullptr) offsets[count] = found - unit.begin();
    ++count;
  }
  return count;
}

}  // namespace vpipe::nvenc
