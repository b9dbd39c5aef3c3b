#include "bindings/gstreamer/access_unit.hpp"

#include "include/vpipe/io/nal_units.hpp"

namespace vpipe::gst {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr int kSps = 7;
constexpr int kPps = 8;
constexpr int kDelimiter = 9;
constexpr std::size_t kPrefixBytes = 4;

/// Calls `visit` with each NAL unit's type and bytes.
template <class Visit>
void for_each_unit(Bytes packet, const Visit& visit) {
  io::NalUnits units(packet, 0);
  for (Bytes unit = units.next(); !unit.empty(); unit = units.next()) visit(unit[0] & 31, unit);
}

}  // namespace

Owned<GstBuffer> ParameterSets::codec_data() const {
  constexpr std::uint8_t kHighProfile = 100;
  std::vector<std::uint8_t> record{1, sps.at(1), sps.at(2), sps.at(3), 0xfc | (kPrefixBytes - 1)};
  for (const auto& [count, unit] : {std::pair(0xe1, &sps), std::pair(1, &pps)}) {
    for (const std::size_t byte : {std::size_t(count), unit->size() >> 8, unit->size()})
      record.push_back(static_cast<std::uint8_t>(byte));
    record.insert(record.end(), unit->begin(), unit->end());
  }
  // 4:2:0, 8 bits of luma and of chroma, and no SPS extensions.
  if (sps[1] == kHighProfile) record.insert(record.end(), {0xfd, 0xf8, 0xf8, 0});
  return own(gst_buffer_new_memdup(record.data(), record.size()));
}

ParameterSets parameter_sets_of(Bytes packet) {
  ParameterSets sets;
  for_each_unit(packet, [&](int type, Bytes unit) {
    if (type == kSps || type == kPps) (type == kSps ? sets.sps : sets.pps).assign(unit.begin(), unit.end());
  });
  return sets;
}

Owned<GstBuffer> framed(Bytes packet, const Framing& framing) {
  const auto for_each_output = [&](const auto& write) {
    constexpr std::uint8_t kAnySlices[] = {kDelimiter, 0xf0};  // primary_pic_type 7
    if (framing.delimiters) write(kAnySlices);
    for_each_unit(packet, [&](int type, Bytes unit) {
      if (type != kDelimiter && !(framing.avc && (type == kSps || type == kPps))) write(unit);
    });
  };
  std::size_t size = 0;
  for_each_output([&](Bytes unit) { size += kPrefixBytes + unit.size(); });

  auto buffer = own(gst_buffer_new_allocate(nullptr, size, nullptr));
  std::size_t at = 0;
  for_each_output([&](Bytes unit) {
    const guint32 prefix = GUINT32_TO_BE(framing.avc ? unit.size() : 1);
    at += gst_buffer_fill(buffer.get(), at, &prefix, kPrefixBytes);
    at += gst_buffer_fill(buffer.get(), at, unit.data(), unit.size());
  });
  return buffer;
}

}  // namespace vpipe::gst
