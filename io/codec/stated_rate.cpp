#include "io/codec/stated_rate.hpp"

#include <algorithm>
#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "include/vpipe/io/nal_units.hpp"

namespace vpipe::io {
namespace {

using Bytes = std::span<const std::uint8_t>;

/// Returns the bits as '0' and '1', without the emulation prevention bytes (7.3.1).
std::string bits_of(Bytes unit) {
  std::string bits;
  for (const std::uint8_t byte : unescaped(unit)) bits += std::bitset<8>(byte).to_string();
  return bits;
}

std::vector<std::uint8_t> unit_of(const std::string& bits) {
  std::vector<std::uint8_t> unit;
  for (std::size_t at = 0; at < bits.size(); at += 8) {
    const auto byte = static_cast<std::uint8_t>(std::bitset<8>(bits, at, 8).to_ulong());
    if (byte <= 3 && unit.size() >= 2 && unit.back() == 0 && unit[unit.size() - 2] == 0) unit.push_back(3);
    unit.push_back(byte);
  }
  return unit;
}

/// timing_info_present_flag, num_units_in_tick and time_scale, which counts fields (E.1.1).
std::string timing_info(AVRational rate) {
  return '1' + std::bitset<32>(rate.den).to_string() + std::bitset<32>(2ULL * rate.num).to_string();
}

}  // namespace

void state_frame_rate(Owned<AVPacket>& packet, AVRational time_base, AVRational frame_rate) {
  const Bytes whole(packet->data, packet->size);
  const Bytes sps = find_unit(whole, NalKind::sps, Standard::h264);
  // Nothing else in an SPS has such runs of zeros, so the fields before these need no parsing.
  std::string bits = bits_of(sps);
  const std::string stated = timing_info(av_inv_q(time_base));
  const std::size_t at = bits.rfind(stated);
  if (at == std::string::npos) return;
  timing_info(frame_rate).copy(&bits[at], stated.size());
  const auto unit = unit_of(bits);

  auto restated = own(av_packet_alloc());
  check(av_new_packet(restated.get(), static_cast<int>(whole.size() - sps.size() + unit.size())),
        "cannot allocate a packet");
  check(av_packet_copy_props(restated.get(), packet.get()), "cannot allocate a packet");
  std::uint8_t* out = std::copy(whole.data(), sps.data(), restated->data);
  out = std::copy(unit.begin(), unit.end(), out);
  std::copy(sps.data() + sps.size(), whole.data() + whole.size(), out);
  packet = std::move(restated);
}

}  // namespace vpipe::io
