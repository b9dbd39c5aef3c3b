#include "bindings/nvenc/functions.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "bindings/nvenc/api/capabilities.hpp"
#include "bindings/nvenc/dispatch.hpp"
#include "bindings/nvenc/driver.hpp"

namespace vpipe::nvenc {
namespace {

// Questions about what the session can do.

/// Both codecs have these.
template <auto kList>
auto for_any_codec(Standard /*codec*/) {
  return kList();
}

template <auto kList>
void count_of(Session& /*session*/, GUID codec, std::uint32_t* count) {
  pointee(count, "the place for the count") = kList(codec_of(codec)).size();
}

template <auto kList, class T>
void list_of(Session& /*session*/, GUID codec, T* out, std::uint32_t room, std::uint32_t* count) {
  const auto all = kList(codec_of(codec));
  const auto given = all.first(std::min<std::size_t>(room, all.size()));
  require_memory(out, given.size_bytes(), "the array");
  pointee(count, "the place for the count") = given.size();
  std::ranges::copy(given, out);
}

void count_codecs(Session& session, std::uint32_t* count) {
  count_of<for_any_codec<codec_guids>>(session, NV_ENC_CODEC_H264_GUID, count);
}

void list_codecs(Session& session, GUID* out, std::uint32_t room, std::uint32_t* count) {
  list_of<for_any_codec<codec_guids>>(session, NV_ENC_CODEC_H264_GUID, out, room, count);
}

void get_capability(Session& /*session*/, GUID guid, NV_ENC_CAPS_PARAM* params, int* value) {
  const Standard codec = codec_of(guid);
  pointee(value, "capsVal") = capability(checked(params).capsToQuery, codec);
}

/// Before version 6, FFmpeg hands the encoder NVDEC's own surfaces, of which it has only a few to spare. It
/// keeps four frames for each of a mini-GOP's, and then fails with "No decoder surfaces left".
bool may_run_out_of_decoder_surfaces(std::uint32_t version) {
  if (api_of(version) > 0xc0) return false;
  void* const decoder = dlopen("libnvcuvid.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (decoder != nullptr) dlclose(decoder);
  return decoder != nullptr;
}

void get_tuned_preset(Session& /*session*/, GUID guid, GUID preset, NV_ENC_TUNING_INFO tuning,
                      NV_ENC_PRESET_CONFIG* params) {
  const Standard codec = codec_of(guid);
  NV_ENC_CONFIG& config = checked(&checked(params).presetCfg);
  const std::uint32_t version = config.version;
  config = preset_config(preset_of(preset, tuning, codec), codec);
  config.version = version;
  if (may_run_out_of_decoder_surfaces(version)) config.frameIntervalP = 1;
}

void get_preset(Session& session, GUID codec, GUID preset, NV_ENC_PRESET_CONFIG* params) {
  get_tuned_preset(session, codec, preset, NV_ENC_TUNING_INFO_HIGH_QUALITY, params);
}

// The stream.

void initialize(Session& session, NV_ENC_INITIALIZE_PARAMS* params) {
  session.initialize(read_request(params));
}

void reconfigure(Session& session, NV_ENC_RECONFIGURE_PARAMS* params) {
  session.reconfigure(read_request(params));
}

void get_planned_headers(Session& session, NV_ENC_INITIALIZE_PARAMS* init,
                         NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload) {
  session.get_parameter_sets(init, checked(payload));
}

void get_headers(Session& session, NV_ENC_SEQUENCE_PARAM_PAYLOAD* payload) {
  session.get_parameter_sets(nullptr, checked(payload));
}

/// Packets reach the host before they can be locked, so nothing has to run on the output's stream.
void set_streams(Session& session, NV_ENC_CUSTREAM_PTR input, NV_ENC_CUSTREAM_PTR /*output*/) {
  session.set_stream(input != nullptr ? pointee(static_cast<CUstream*>(input), "the input stream") : nullptr);
}

NVENCSTATUS encode_picture(Session& session, NV_ENC_PIC_PARAMS* params) {
  return session.encode(checked(params));
}

void invalidate(Session& session, std::uint64_t timestamp) {
  session.invalidate(timestamp);
}

// Inputs.

void create_input(Session& session, NV_ENC_CREATE_INPUT_BUFFER* params) {
  session.inputs().create_buffer(checked(params), session.codec());
}

NVENCSTATUS lock_input(Session& session, NV_ENC_LOCK_INPUT_BUFFER* params) {
  const std::int64_t packets = session.inputs().packets_to_await(checked(params).inputBuffer);
  if (!session.await(packets, !params->doNotWait)) return NV_ENC_ERR_LOCK_BUSY;
  session.inputs().lock_buffer(*params);
  return NV_ENC_SUCCESS;
}

void unlock_input(Session& session, void* buffer) {
  session.inputs().unlock_buffer(buffer);
}

void destroy_input(Session& session, void* buffer) {
  session.settle(session.inputs().packets_to_await(buffer));
  session.inputs().destroy_buffer(buffer);
}

void register_resource(Session& session, NV_ENC_REGISTER_RESOURCE* params) {
  session.inputs().register_resource(checked(params), session.codec());
}

void map_resource(Session& session, NV_ENC_MAP_INPUT_RESOURCE* params) {
  session.inputs().map(checked(params));
}

void unmap_resource(Session& session, void* mapping) {
  session.inputs().unmap(mapping);
}

void unregister_resource(Session& session, void* resource) {
  session.inputs().unregister(resource);
}

// Outputs.

void create_bitstream(Session& session, NV_ENC_CREATE_BITSTREAM_BUFFER* params) {
  checked(params);
  params->bitstreamBuffer = session.outputs().create();
}

NVENCSTATUS lock_bitstream(Session& session, NV_ENC_LOCK_BITSTREAM* params) {
  const std::int64_t packet = session.outputs().packet_of(checked(params).outputBitstream);
  if (!session.await(packet + 1, !params->doNotWait)) return NV_ENC_ERR_LOCK_BUSY;
  session.outputs().lock(*params);
  return NV_ENC_SUCCESS;
}

void unlock_bitstream(Session& session, void* bitstream) {
  session.outputs().unlock(bitstream);
}

void destroy_bitstream(Session& session, void* bitstream) {
  session.outputs().destroy(bitstream);
}

// What we lack.

template <class Parameters>
void unimplemented(Session& /*session*/, Parameters* /*params*/) {
  throw Refusal(
      NV_ENC_ERR_UNIMPLEMENTED,
      "vpipe has no events, ME-only mode, NvEncGetEncodeStats, saved states or external look-ahead");
}

NVENCSTATUS open_by_deprecated_call(void* /*device*/, std::uint32_t /*type*/, void** /*handle*/) {
  return NV_ENC_ERR_INVALID_CALL;  // The header says that this is always so.
}

void fill(FunctionList& list) {
  using List = FunctionList;
  list.nvEncOpenEncodeSession = open_by_deprecated_call;
  list.nvEncOpenEncodeSessionEx = open_session;
  list.nvEncDestroyEncoder = destroy_session;
  list.nvEncGetLastErrorString = last_error;

  offer<&List::nvEncGetEncodeGUIDCount, count_codecs>(list);
  offer<&List::nvEncGetEncodeGUIDs, list_codecs>(list);
  offer<&List::nvEncGetEncodeProfileGUIDCount, count_of<profile_guids>>(list);
  offer<&List::nvEncGetEncodeProfileGUIDs, list_of<profile_guids, GUID>>(list);
  offer<&List::nvEncGetInputFormatCount, count_of<input_formats>>(list);
  offer<&List::nvEncGetInputFormats, list_of<input_formats, NV_ENC_BUFFER_FORMAT>>(list);
  offer<&List::nvEncGetEncodePresetCount, count_of<for_any_codec<preset_guids>>>(list);
  offer<&List::nvEncGetEncodePresetGUIDs, list_of<for_any_codec<preset_guids>, GUID>>(list);
  offer<&List::nvEncGetEncodeCaps, get_capability>(list);
  offer<&List::nvEncGetEncodePresetConfig, get_preset>(list);
  offer<&List::nvEncGetEncodePresetConfigEx, get_tuned_preset>(list);

  offer<&List::nvEncInitializeEncoder, initialize>(list);
  offer<&List::nvEncReconfigureEncoder, reconfigure>(list);
  offer<&List::nvEncGetSequenceParams, get_headers>(list);
  offer<&List::nvEncGetSequenceParamEx, get_planned_headers>(list);
  offer<&List::nvEncSetIOCudaStreams, set_streams>(list);
  offer<&List::nvEncEncodePicture, encode_picture>(list);
  offer<&List::nvEncInvalidateRefFrames, invalidate>(list);

  offer<&List::nvEncCreateInputBuffer, create_input>(list);
  offer<&List::nvEncLockInputBuffer, lock_input>(list);
  offer<&List::nvEncUnlockInputBuffer, unlock_input>(list);
  offer<&List::nvEncDestroyInputBuffer, destroy_input>(list);
  offer<&List::nvEncRegisterResource, register_resource>(list);
  offer<&List::nvEncMapInputResource, map_resource>(list);
  offer<&List::nvEncUnmapInputResource, unmap_resource>(list);
  offer<&List::nvEncUnregisterResource, unregister_resource>(list);

  offer<&List::nvEncCreateBitstreamBuffer, create_bitstream>(list);
  offer<&List::nvEncLockBitstream, lock_bitstream>(list);
  offer<&List::nvEncUnlockBitstream, unlock_bitstream>(list);
  offer<&List::nvEncDestroyBitstreamBuffer, destroy_bitstream>(list);

  offer<&List::nvEncGetEncodeStats, unimplemented<NV_ENC_STAT>>(list);
  offer<&List::nvEncRegisterAsyncEvent, unimplemented<NV_ENC_EVENT_PARAMS>>(list);
  offer<&List::nvEncUnregisterAsyncEvent, unimplemented<NV_ENC_EVENT_PARAMS>>(list);
  offer<&List::nvEncCreateMVBuffer, unimplemented<NV_ENC_CREATE_MV_BUFFER>>(list);
  offer<&List::nvEncDestroyMVBuffer, unimplemented<void>>(list);
  offer<&List::nvEncRunMotionEstimationOnly, unimplemented<NV_ENC_MEONLY_PARAMS>>(list);
  constexpr std::size_t kRestoreEncoderState = 336;  // These two came with API 12.1.
  constexpr std::size_t kLookaheadPicture = 344;
  offer<kRestoreEncoderState, unimplemented<void>>(list);
  offer<kLookaheadPicture, unimplemented<void>>(list);
}

}  // namespace

/// Some callers speak the newest version that they are told of, so that must be one that the driver knows.
NVENCSTATUS get_max_version(std::uint32_t* version) noexcept {
  try {
    pointee(version, "the place for the version") = kNewestApi;
    return driver_library() != nullptr ? driver_library()->get_max_version(version) : NV_ENC_SUCCESS;
  } catch (...) {
    return report_exception(nullptr);
  }
}

NVENCSTATUS create_instance(FunctionList* list) noexcept {
  try {
    const bool is_known = is_known_api(pointee(list, kShape<FunctionList>.name).version);
    if (!is_known && driver_library() != nullptr) return driver_library()->create_instance(list);
    fill(checked(list));
    return NV_ENC_SUCCESS;
  } catch (...) {
    return report_exception(nullptr);
  }
}

}  // namespace vpipe::nvenc
