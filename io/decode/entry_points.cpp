#include "io/decode/entry_points.hpp"

#include <cstring>

#include "include/vpipe/io/nal_units.hpp"

namespace vpipe::io {

EntryPoints::EntryPoints(const AVCodecParameters& parameters)
    : hevc_(parameters.codec_id == AV_CODEC_ID_HEVC),
      known_sets_(extradata_of(parameters)),
      uniform_(hevc_ || parameters.codec_id == AV_CODEC_ID_H264) {
  // ISO 14496-15: a configuration record starts with 1, where Annex B has a start code.
  const std::size_t length_size_at = hevc_ ? 21 : 4;
  if (known_sets_.size() > length_size_at && known_sets_[0] == 1) {
    length_bytes_ = (known_sets_[length_size_at] & 3) + 1;
  }
}

bool EntryPoints::is_entry(const AVPacket& packet) {
  if (av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr) uniform_ = false;
  bool idr = false;
  for (NalUnits units(bytes_of(packet), length_bytes_); uniform_;) {
    const auto unit = units.next();
    if (unit.empty()) break;
    const int type = hevc_ ? unit[0] >> 1 & 0x3f : unit[0] & 0x1f;  // Table 7-1 of each standard
    idr |= hevc_ ? type == 19 || type == 20 : type == 5;
    const bool is_parameter_set = hevc_ ? type >= 32 && type <= 34 : type == 7 || type == 8;
    if (!is_parameter_set) continue;
    uniform_ = !known_sets_.empty() &&
               memmem(known_sets_.data(), known_sets_.size(), unit.data(), unit.size()) != nullptr;
  }
  return idr && uniform_;
}

}  // namespace vpipe::io
