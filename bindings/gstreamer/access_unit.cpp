#include "bindings/gstreamer/access_unit.hpp"

#include "include/vpipe/io/nal_units.hpp"

namespace vpipe::gst {
namespace {

using Bytes = std::span<const std::uint8_t>;
using Record = std::vector<std::uint8_t>;
using io::NalKind;

constexpr std::size_t kPrefixBytes = 4;
// These delimiters allow slices of any type.
constexpr std::uint8_t kH264Delimiter[] = {9, 0xf0};
constexpr std::uint8_t kHevcDelimiter[] = {35 << 1, 1, 0x50};

void append_sized(const Record& unit, Record& record) {
  for (const std::size_t byte : {unit.size() >> 8, unit.size()})
    record.push_back(static_cast<std::uint8_t>(byte));
  record.insert(record.end(), unit.begin(), unit.end());
}

Record avc_record(const ParameterSets& sets) {  // 5.3.3.1
  constexpr std::uint8_t kHighProfile = 100;
  const Record& sps = sets.sps;
  Record record{1, sps.at(1), sps.at(2), sps.at(3), 0xfc | (kPrefixBytes - 1), 0xe1};
  append_sized(sps, record);
  record.push_back(1);
  append_sized(sets.pps, record);
  // 4:2:0, 8 bits of luma and of chroma, and no SPS extensions.
  if (sps[1] == kHighProfile) record.insert(record.end(), {0xfd, 0xf8, 0xf8, 0});
  return record;
}

Record hevc_record(const ParameterSets& sets, int bit_depth) {  // 8.3.3.1
  Record record = sets.profile_tier_level();
  record.insert(record.begin(), 1);
  const auto depth = static_cast<std::uint8_t>(0xf8 | (bit_depth - 8));
  // It promises no parallelism, is 4:2:0, states no frame rate or temporal layers, and has three arrays.
  record.insert(record.end(), {0xf0, 0, 0xfc, 0xfd, depth, depth, 0, 0, kPrefixBytes - 1, 3});
  for (const Record* unit : {&sets.vps, &sets.sps, &sets.pps}) {
    constexpr std::uint8_t kIsComplete = 0x80;
    record.insert(record.end(), {static_cast<std::uint8_t>(kIsComplete | unit->at(0) >> 1), 0, 1});
    append_sized(*unit, record);
  }
  return record;
}

}  // namespace

Record ParameterSets::profile_tier_level() const {
  constexpr std::size_t kStart = 3;
  Record bytes = io::unescaped(sps);
  bytes.resize(kStart + 12);
  return {bytes.begin() + kStart, bytes.end()};
}

Owned<GstBuffer> ParameterSets::codec_data(int bit_depth) const {
  const Record record = vps.empty() ? avc_record(*this) : hevc_record(*this, bit_depth);
  return own(gst_buffer_new_memdup(record.data(), record.size()));
}

ParameterSets parameter_sets_of(Bytes packet, Standard codec) {
  const auto copy_of = [&](NalKind kind) {
    const Bytes unit = io::find_unit(packet, kind, codec);
    return Record(unit.begin(), unit.end());
  };
  return {copy_of(NalKind::vps), copy_of(NalKind::sps), copy_of(NalKind::pps)};
}

Owned<GstBuffer> framed(Bytes packet, const Framing& framing) {
  const auto for_each_output = [&](const auto& write) {
    if (framing.delimiters)
      write(framing.codec == Standard::hevc ? Bytes(kHevcDelimiter) : Bytes(kH264Delimiter));
    io::NalUnits units(packet, 0);
    for (Bytes unit = units.next(); !unit.empty(); unit = units.next()) {
      const NalKind kind = io::kind_of(unit, framing.codec);
      if (kind != NalKind::delimiter && !(framing.has_lengths && io::is_parameter_set(kind))) write(unit);
    }
  };
  std::size_t size = 0;
  for_each_output([&](Bytes unit) { size += kPrefixBytes + unit.size(); });

  auto buffer = own(gst_buffer_new_allocate(nullptr, size, nullptr));
  std::size_t at = 0;
  for_each_output([&](Bytes unit) {
    const guint32 prefix = GUINT32_TO_BE(framing.has_lengths ? unit.size() : 1);
    at += gst_buffer_fill(buffer.get(), at, &prefix, kPrefixBytes);
    at += gst_buffer_fill(buffer.get(), at, unit.data(), unit.size());
  });
  return buffer;
}

}  // namespace vpipe::gst
