#include "bindings/nvenc/api/versions.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cstring>

namespace vpipe::nvenc {
namespace {

constexpr int revision_of(std::uint32_t version) {
  return static_cast<int>(version >> 16 & 255);
}

template <class Member = std::uint32_t, class T>
Member member_at(const T& structure, std::size_t offset) {
  Member member;
  std::memcpy(&member, reinterpret_cast<const char*>(&structure) + offset, sizeof member);
  return member;
}

constexpr unsigned bits_of(std::uint32_t word, int first, int count = 1) {
  return word >> first & ((1U << count) - 1);
}

constexpr std::size_t kInitializeFlags = 68;
constexpr std::size_t kHevcFlags = 16;

}  // namespace

bool is_known_api(std::uint32_t version) {
  return api_of(version) >= kOldestApi && api_of(version) <= kNewestApi;
}

void check_structure(const void* pointer, const Shape& shape) {
  require_memory(pointer, shape.least_bytes, shape.name);
  const std::uint32_t version = *static_cast<const std::uint32_t*>(pointer);
  if (is_known_api(version) && bits_of(version, 28, 3) == 7 &&
      revision_of(version) >= shape.oldest_revision && revision_of(version) <= shape.newest_revision)
    return;
  throw Refusal(
      NV_ENC_ERR_INVALID_VERSION,
      fmt::format("{} has the version {:#x}, which no API from 11.1 to 13.1 gives it", shape.name, version));
}

bool Request::wants_output_on_device() const {
  return bits_of(member_at(init, kInitializeFlags), revision_of(init.version) < 6 ? 5 : 9) != 0;
}

bool Request::wants_reconstruction_or_block_statistics() const {
  return bits_of(member_at(init, kInitializeFlags), 10, 2) != 0;
}

bool Request::wants_saved_states() const {
  return member_at(init, 144) != 0;
}

Request read_request(NV_ENC_INITIALIZE_PARAMS* params) {
  Request request;
  std::memcpy(&request.init, &checked(params), kShape<NV_ENC_INITIALIZE_PARAMS>.least_bytes);
  if (params->encodeConfig != nullptr) request.config = checked(params->encodeConfig);
  request.init.encodeConfig = nullptr;
  return request;
}

Request read_request(NV_ENC_RECONFIGURE_PARAMS* params) {
  Request request = read_request(&checked(params).reInitEncodeParams);
  const std::uint32_t flags = member_at(*params, revision_of(params->version) < 2 ? 1816 : 1808);
  request.reset = bits_of(flags, 0) != 0;
  request.force_idr = bits_of(flags, 1) != 0;
  return request;
}

bool wants_external_look_ahead(const NV_ENC_RC_PARAMS& rate) {
  return bits_of(member_at(rate, 36), 16) != 0;
}

bool wants_time_codes(const NV_ENC_CONFIG_H264& h264) {
  return bits_of(member_at(h264, 0), 21) != 0;
}

std::uint32_t bit_depth_of(const NV_ENC_CONFIG_H264& h264) {
  return std::max(member_at(h264, 212), member_at(h264, 216));
}

/// API 12.2 replaced pixelBitDepthMinus8 with outputBitDepth.
NewerHevcConfig newer_members_of(const NV_ENC_CONFIG_HEVC& hevc) {
  const std::uint32_t flags = member_at(hevc, kHevcFlags);
  const std::uint32_t depth = std::min(member_at(hevc, 200), 255U);
  return {.bit_depth = static_cast<int>(depth != 0 ? depth : 8 + bits_of(flags, 11, 3)),
          .time_codes = bits_of(flags, 19) != 0,
          .temporal_layers = bits_of(flags, 20) != 0,
          .multiview = bits_of(flags, 21) != 0,
          .disables_deblocking = member_at(hevc, 196) != 0};
}

PictureGrading grading_of(const NV_ENC_PIC_PARAMS_HEVC& picture, const NV_ENC_CONFIG_HEVC& config) {
  const auto pointer = [&](int flag, std::size_t offset) {
    return bits_of(member_at(config, kHevcFlags), flag) != 0
               ? member_at<const std::uint16_t*>(picture, offset)
               : nullptr;
  };
  return {pointer(23, 120), pointer(24, 128)};
}

Tick tick_of(const NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui) {
  return member_at(vui, 52) != 0 ? Tick{member_at(vui, 56), member_at(vui, 60)} : Tick{};
}

std::array<std::uint32_t, 2> chroma_offsets_of(const NV_ENC_REGISTER_RESOURCE& resource) {
  return {member_at(resource, 64), member_at(resource, 68)};
}

std::span<const std::int8_t> qp_map_of(const NV_ENC_PIC_PARAMS& picture) {
  const std::size_t offset = revision_of(picture.version) < 6 ? 1696 : 1712;
  const auto* map = member_at<const std::int8_t*>(picture, offset);
  return {map, map != nullptr ? member_at(picture, offset + sizeof map) : 0};
}

std::optional<TimeCode> time_code_of(const NV_ENC_PIC_PARAMS& picture) {
  constexpr std::size_t kTimeCode = 208;
  const NV_ENC_PIC_PARAMS_H264& h264 = picture.codecPicParams.h264PicParams;
  if (member_at(h264, kTimeCode + 28) != 0) return std::nullopt;  // skipClockTimestampInsertion
  const std::uint32_t word = member_at(h264, kTimeCode + 4);
  return TimeCode{.discontinuity = bits_of(word, 1) != 0,
                  .drops_frames = bits_of(word, 2) != 0,
                  .frames = bits_of(word, 3, 8),
                  .seconds = bits_of(word, 11, 6),
                  .minutes = bits_of(word, 17, 6),
                  .hours = bits_of(word, 23, 5),
                  .offset = member_at(h264, kTimeCode + 8)};
}

void set_display_index(NV_ENC_LOCK_BITSTREAM& lock, std::uint32_t index) {
  if (api_of(lock.version) >= 0xc1) std::memcpy(reinterpret_cast<char*>(&lock) + 128, &index, sizeof index);
}

}  // namespace vpipe::nvenc
