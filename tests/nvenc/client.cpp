#include "tests/nvenc/client.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include "tests/support/decoders.hpp"

namespace vpipe::test {
namespace {

struct Entered {
  explicit Entered(CUcontext context) { cu("cuCtxPushCurrent_v2", context); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { reinterpret_cast<int (*)(CUcontext*)>(cuda_function("cuCtxPopCurrent_v2"))(nullptr); }
};

}  // namespace

void* cuda_function(const char* name) {
  static void* const library = [] {
    void* const found = dlopen("libcuda.so.1", RTLD_LAZY);
    if (found != nullptr && reinterpret_cast<int (*)(unsigned)>(dlsym(found, "cuInit"))(0) == 0) return found;
    std::puts("skipped: there is no GPU");
    constexpr int kSkipped = 77;
    std::exit(kSkipped);
  }();
  return dlsym(library, name);
}

NVENCSTATUS create_instance(NV_ENCODE_API_FUNCTION_LIST* list) {
  static void* const function =
      dlsym(dlopen("libnvidia-encode.so.1", RTLD_LAZY), "NvEncodeAPICreateInstance");
  if (function == nullptr) throw std::runtime_error("run this with vpipe-run or vpipe-run-emulated");
  return reinterpret_cast<decltype(&NvEncodeAPICreateInstance)>(function)(list);
}

const NV_ENCODE_API_FUNCTION_LIST& api() {
  static const auto list = [] {
    NV_ENCODE_API_FUNCTION_LIST filled{.version = NV_ENCODE_API_FUNCTION_LIST_VER};
    if (create_instance(&filled) != NV_ENC_SUCCESS) throw std::runtime_error("the API is refused");
    return filled;
  }();
  return list;
}

Client::Client(Video first_video, const GUID& preset, bool is_primary, const GUID& codec)
    : video(std::move(first_video)), is_primary_(is_primary) {
  if (is_primary) {
    cu("cuDevicePrimaryCtxRetain", &context, 0);
  } else {
    cu("cuCtxCreate_v2", &context, 0U, 0);
    cu("cuCtxPopCurrent_v2", &context);
  }
  NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS params{.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER,
                                              .deviceType = NV_ENC_DEVICE_TYPE_CUDA,
                                              .device = context,
                                              .apiVersion = NVENCAPI_VERSION};
  check(api().nvEncOpenEncodeSessionEx(&params, &session));
  init = {.version = NV_ENC_INITIALIZE_PARAMS_VER,
          .encodeGUID = codec,
          .presetGUID = preset,
          .encodeWidth = width_,
          .encodeHeight = static_cast<std::uint32_t>(video.format.height),
          .frameRateNum = 25,
          .frameRateDen = 1,
          .enablePTD = 1,
          .encodeConfig = &config,
          .tuningInfo = NV_ENC_TUNING_INFO_HIGH_QUALITY};
  NV_ENC_PRESET_CONFIG offered{.version = NV_ENC_PRESET_CONFIG_VER,
                               .presetCfg = {.version = NV_ENC_CONFIG_VER}};
  check(api().nvEncGetEncodePresetConfigEx(session, init.encodeGUID, preset, init.tuningInfo, &offered));
  config = offered.presetCfg;
}

/// It leaves frames in flight and buffers alive, and then destroys the context at once.
Client::~Client() {
  api().nvEncDestroyEncoder(session);
  if (!is_primary_) reinterpret_cast<int (*)(CUcontext)>(cuda_function("cuCtxDestroy_v2"))(context);
}

void Client::check(NVENCSTATUS status) const {
  if (status != NV_ENC_SUCCESS) throw std::runtime_error("status " + std::to_string(status) + ": " + error());
}

bool Client::is_rgb() const {
  return format_ == NV_ENC_BUFFER_FORMAT_ARGB || format_ == NV_ENC_BUFFER_FORMAT_ABGR;
}

void Client::start(int buffers, Source source, NV_ENC_BUFFER_FORMAT format) {
  check(api().nvEncInitializeEncoder(session, &init));
  source_ = source;
  format_ = format;
  slots.resize(buffers);
  for (Slot& slot : slots) allocate(slot);
}

void Client::use_own_stream() {
  const Entered entered(context);
  cu("cuStreamCreate", &cuda_stream, unsigned{CU_STREAM_NON_BLOCKING});
  check(api().nvEncSetIOCudaStreams(session, &cuda_stream, &cuda_stream));
}

void Client::allocate(Slot& slot) {
  NV_ENC_CREATE_BITSTREAM_BUFFER output{.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER};
  check(api().nvEncCreateBitstreamBuffer(session, &output));
  slot.output = output.bitstreamBuffer;
  if (source_ == Source::buffer) {
    NV_ENC_CREATE_INPUT_BUFFER input{
        .version = NV_ENC_CREATE_INPUT_BUFFER_VER, .width = width_, .height = height_, .bufferFmt = format_};
    check(api().nvEncCreateInputBuffer(session, &input));
    slot.input = input.inputBuffer;
    return;
  }
  {
    const Entered entered(context);
    const unsigned channels = is_rgb() ? 4 : 1;
    const CUDA_ARRAY3D_DESCRIPTOR shape{pitch_ / channels, rows(), 0, CU_AD_FORMAT_UNSIGNED_INT8, channels};
    source_ == Source::array ? cu("cuArray3DCreate_v2", &slot.memory, &shape)
                             : cu("cuMemAlloc_v2", &slot.memory, pitch_ * rows());
  }
  NV_ENC_REGISTER_RESOURCE resource{.version = NV_ENC_REGISTER_RESOURCE_VER,
                                    .resourceType = source_ == Source::array
                                                        ? NV_ENC_INPUT_RESOURCE_TYPE_CUDAARRAY
                                                        : NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
                                    .width = width_,
                                    .height = height_,
                                    .pitch = static_cast<std::uint32_t>(pitch_),
                                    .resourceToRegister = slot.memory,
                                    .bufferFormat = format_};
  check(api().nvEncRegisterResource(session, &resource));
  slot.resource = resource.registeredResource;
}

Bytes as_rgba(const Video& video, std::size_t index) {
  const Picture picture = video.picture(index);
  Bytes rgba;
  for (int y = 0; y < video.format.height; ++y) {
    for (int x = 0; x < video.format.width; ++x)
      rgba.insert(rgba.end(),
                  {picture[0].row(y)[x], picture[1].row(y / 2)[x / 2], picture[2].row(y / 2)[x / 2], 7});
  }
  return rgba;
}

void Client::lay_out(std::uint8_t* to, std::size_t pitch) const {
  const std::size_t index = submitted % video.frames.size();
  const Picture picture = video.picture(index);
  const Bytes rgba = as_rgba(video, index);
  std::uint8_t* const chroma = to + pitch * height_;
  for (int y = 0; y < video.format.height; ++y) {
    for (int x = 0; x < video.format.width; ++x) {
      if (is_rgb()) {
        std::uint8_t* const pixel =
            std::copy_n(&rgba[4 * (y * video.format.width + x)], 4, to + y * pitch + 4 * x) - 4;
        if (format_ == NV_ENC_BUFFER_FORMAT_ARGB) std::swap(pixel[0], pixel[2]);
        continue;
      }
      to[y * pitch + x] = picture[0].row(y)[x];
      const int plane = x % 2;
      const int place = format_ == NV_ENC_BUFFER_FORMAT_YV12 ? 1 - plane : plane;
      const std::size_t offset = format_ == NV_ENC_BUFFER_FORMAT_NV12
                                     ? y / 2 * pitch + x
                                     : (place * height_ / 2 + y / 2) * (pitch / 2) + x / 2;
      chroma[offset] = picture[1 + plane].row(y / 2)[x / 2];
    }
  }
}

NV_ENC_PIC_PARAMS Client::prepare() {
  Slot& slot = slots[submitted % slots.size()];
  if (source_ == Source::buffer) {
    NV_ENC_LOCK_INPUT_BUFFER lock{.version = NV_ENC_LOCK_INPUT_BUFFER_VER, .inputBuffer = slot.input};
    check(api().nvEncLockInputBuffer(session, &lock));
    lay_out(static_cast<std::uint8_t*>(lock.bufferDataPtr), lock.pitch);
    check(api().nvEncUnlockInputBuffer(session, slot.input));
  } else {
    Bytes bytes(pitch_ * rows());
    lay_out(bytes.data(), pitch_);
    const CUDA_MEMCPY2D copy{
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = bytes.data(),
        .srcPitch = pitch_,
        .dstMemoryType = source_ == Source::array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
        .dstDevice = std::bit_cast<CUdeviceptr>(slot.memory),
        .dstArray = static_cast<CUarray>(slot.memory),
        .dstPitch = pitch_,
        .WidthInBytes = pitch_,
        .Height = rows()};
    const Entered entered(context);
    cu("cuMemcpy2DAsync_v2", &copy, cuda_stream);
    NV_ENC_MAP_INPUT_RESOURCE mapping{.version = NV_ENC_MAP_INPUT_RESOURCE_VER,
                                      .registeredResource = slot.resource};
    check(api().nvEncMapInputResource(session, &mapping));
    slot.input = mapping.mappedResource;
  }
  return {.version = NV_ENC_PIC_PARAMS_VER,
          .inputWidth = init.encodeWidth,
          .inputHeight = init.encodeHeight,
          .inputTimeStamp = kFirstTime + 10 * submitted,
          .inputDuration = static_cast<std::uint64_t>(submitted),
          .inputBuffer = slot.input,
          .outputBitstream = slot.output,
          .bufferFmt = format_,
          .pictureStruct = NV_ENC_PIC_STRUCT_FRAME};
}

NVENCSTATUS Client::submit(const Change& change) {
  NV_ENC_PIC_PARAMS picture = prepare();
  if (change) change(picture);
  const NVENCSTATUS status = api().nvEncEncodePicture(session, &picture);
  if (status != NV_ENC_ERR_NEED_MORE_INPUT) check(status);
  ++submitted;
  return status;
}

void Client::take() {
  const Slot& slot = slots[units.size() % slots.size()];
  std::vector<std::uint32_t> offsets(kMaxSlices);
  NV_ENC_LOCK_BITSTREAM lock{.version = NV_ENC_LOCK_BITSTREAM_VER,
                             .getRCStats = 1,
                             .outputBitstream = slot.output,
                             .sliceOffsets = offsets.data()};
  check(api().nvEncLockBitstream(session, &lock));
  const auto* bytes = static_cast<const std::uint8_t*>(lock.bitstreamBufferPtr);
  offsets.resize(lock.numSlices);
  units.push_back({{bytes, bytes + lock.bitstreamSizeInBytes}, lock, offsets});
  check(api().nvEncUnlockBitstream(session, slot.output));
  if (source_ != Source::buffer) check(api().nvEncUnmapInputResource(session, slot.input));
}

void Client::run(int frames, const Change& change) {
  for (int i = 0; i < frames; ++i) {
    submit(change);
    if (submitted - units.size() == slots.size()) take();
  }
}

void Client::finish() {
  NV_ENC_PIC_PARAMS end{.version = NV_ENC_PIC_PARAMS_VER, .encodePicFlags = NV_ENC_PIC_FLAG_EOS};
  check(api().nvEncEncodePicture(session, &end));
  while (std::ssize(units) < submitted) take();
}

NVENCSTATUS Client::reconfigure(bool forces_idr) {
  NV_ENC_RECONFIGURE_PARAMS params{
      .version = NV_ENC_RECONFIGURE_PARAMS_VER, .reInitEncodeParams = init, .forceIDR = forces_idr};
  return api().nvEncReconfigureEncoder(session, &params);
}

Bytes Client::parameter_sets() const {
  Bytes bytes(256);
  std::uint32_t size = 0;
  NV_ENC_SEQUENCE_PARAM_PAYLOAD payload{.version = NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER,
                                        .inBufferSize = 256,
                                        .spsppsBuffer = bytes.data(),
                                        .outSPSPPSPayloadSize = &size};
  NV_ENC_INITIALIZE_PARAMS planned = init;
  check(slots.empty() ? api().nvEncGetSequenceParamEx(session, &planned, &payload)
                      : api().nvEncGetSequenceParams(session, &payload));
  bytes.resize(size);
  return bytes;
}

Bytes Client::stream() const {
  Bytes all;
  for (const Unit& unit : units) all.insert(all.end(), unit.bytes.begin(), unit.bytes.end());
  return all;
}

std::string Client::types() const {
  std::string letters(units.size(), '?');
  for (const Unit& unit : units) {
    const NV_ENC_PIC_TYPE type = unit.lock.pictureType;
    if (unit.lock.outputTimeStamp == kFirstTime + 10 * unit.lock.outputDuration)
      letters.at(unit.lock.outputDuration) = type == NV_ENC_PIC_TYPE_IDR ? 'I'
                                             : type == NV_ENC_PIC_TYPE_P ? 'P'
                                                                         : 'B';
  }
  return letters;
}

std::vector<Bytes> decoded(const Bytes& stream) {
  std::vector<Bytes> pictures;
  decode_with_ffmpeg(stream, [&](const Bytes& picture) { pictures.push_back(picture); });
  return pictures;
}

std::vector<int> nal_types(const Bytes& stream) {
  std::vector<int> types;
  for (const auto unit : nal_units(stream)) types.push_back(nal_type(unit));
  return types;
}

}  // namespace vpipe::test
