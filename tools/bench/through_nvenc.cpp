#include "tools/bench/through_nvenc.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <latch>
#include <thread>

#include "bindings/nvenc/api/capabilities.hpp"
#include "bindings/nvenc/api/configuration.hpp"
#include "bindings/nvenc/functions.hpp"
#include "bindings/nvenc/session/cuda.hpp"
#include "tools/bench/measurements.hpp"
#include "tools/common/console.hpp"
#include "vpipe/io/packed_picture.hpp"

namespace vpipe::tools {
namespace {

void set_rate_options(const Settings& settings, NV_ENC_RC_PARAMS& rate) {
  rate.enableAQ = settings.tune != Tune::psnr;
  if (settings.qp) {
    // The picture types keep the preset's distances.
    const int shift = *settings.qp - static_cast<int>(rate.constQP.qpInterP);
    for (std::uint32_t* qp : {&rate.constQP.qpInterP, &rate.constQP.qpInterB, &rate.constQP.qpIntra})
      *qp = std::clamp(static_cast<int>(*qp) + shift, 0, kMaxQp);
    rate.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
  }
  if (settings.crf) {
    const long quality_q8 = std::max(std::lround(256 * *settings.crf), 1L);
    rate.targetQuality = quality_q8 >> 8;
    rate.targetQualityLSB = quality_q8 & 255;
  }
  const Cap cap = cap_of(settings).value_or(Cap{});
  if (cap.maxrate == settings.bitrate) rate.rateControlMode = NV_ENC_PARAMS_RC_CBR;
  rate.averageBitRate = settings.bitrate.value_or(0);
  rate.maxBitRate = cap.maxrate;
  rate.vbvBufferSize = cap.bufsize;
  rate.enableLookahead = settings.look_ahead.value_or(0) > 0;
  rate.lookaheadDepth = settings.look_ahead.value_or(0);
  rate.disableIadapt = !settings.scene_cuts;
}

void set_structure_options(const Settings& settings, NV_ENC_CONFIG& config) {
  config.gopLength = settings.intra_refresh ? NVENC_INFINITE_GOPLENGTH : settings.gop;
  if (settings.bframes) config.frameIntervalP = std::min(*settings.bframes, nvenc::kMostBFrames) + 1;
  if (settings.codec == Standard::hevc) {
    if (settings.b_layers == 1)
      config.encodeCodecConfig.hevcConfig.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_DISABLED;
    return;
  }
  NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  config.profileGUID = settings.profile == Profile::baseline ? NV_ENC_H264_PROFILE_BASELINE_GUID
                       : settings.profile == Profile::main   ? NV_ENC_H264_PROFILE_MAIN_GUID
                                                             : NV_ENC_H264_PROFILE_HIGH_GUID;
  h264.hierarchicalBFrames = settings.b_layers > 2;
  if (settings.b_layers == 1) h264.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_DISABLED;
  h264.enableIntraRefresh = settings.intra_refresh;
  h264.intraRefreshPeriod = settings.gop;
  h264.sliceMode = 3;
  h264.sliceModeData = settings.slices;
}

/// One session, with a ring of buffers that it locks only when it has no other left.
class NvencClient {
 public:
  NvencClient(const BenchOptions& options, int gpu, const Clip& clip) : clip_(clip), slots_(options.buffers) {
    check(nvenc::create_instance(&api_));
    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS params{};
    params.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER;
    params.apiVersion = NVENCAPI_VERSION;
    params.deviceType = NV_ENC_DEVICE_TYPE_CUDA;
    params.device = nvenc::primary_context(gpu);
    check(api_.nvEncOpenEncodeSessionEx(&params, &session_));
    initialize(options, gpu);
    if (options.from_device) register_clip(gpu);
    for (Slot& slot : slots_) allocate(slot);
  }

  NvencClient(const NvencClient&) = delete;
  NvencClient& operator=(const NvencClient&) = delete;
  ~NvencClient() { api_.nvEncDestroyEncoder(session_); }

  void run(std::int64_t frames, Measurements& measurements, io::OutputFile* output) {
    const std::int64_t ring = std::ssize(slots_);
    auto slot = slots_.begin();
    for (std::int64_t index = 0; index < frames + ring; ++index) {
      if (index == frames) encode({.encodePicFlags = NV_ENC_PIC_FLAG_EOS});
      if (index >= ring) take(*slot, measurements, output);
      if (index < frames) submit(index, *slot);
      if (++slot == slots_.end()) slot = slots_.begin();
    }
  }

  Settings settings;

 private:
  struct Slot {
    void* input = nullptr;
    void* output = nullptr;
  };

  void check(NVENCSTATUS status) const {
    if (status == NV_ENC_SUCCESS || status == NV_ENC_ERR_NEED_MORE_INPUT) return;
    throw Error(std::string("NVENC: ") + (api_.nvEncGetLastErrorString != nullptr
                                              ? api_.nvEncGetLastErrorString(session_)
                                              : "no API"));
  }

  void initialize(const BenchOptions& options, int gpu) {
    const VideoFormat& format = clip_.format();
    const Settings& wanted = options.settings;
    NV_ENC_INITIALIZE_PARAMS init{};
    init.version = NV_ENC_INITIALIZE_PARAMS_VER;
    init.encodeGUID = wanted.codec == Standard::hevc ? NV_ENC_CODEC_HEVC_GUID : NV_ENC_CODEC_H264_GUID;
    init.presetGUID = nvenc::preset_guids()[options.nvenc_preset - 1];
    init.tuningInfo = wanted.lossless           ? NV_ENC_TUNING_INFO_LOSSLESS
                      : wanted.one_frame_buffer ? NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY
                      : wanted.low_latency      ? NV_ENC_TUNING_INFO_LOW_LATENCY
                                                : NV_ENC_TUNING_INFO_HIGH_QUALITY;
    init.encodeWidth = format.width;
    init.encodeHeight = format.height;
    init.frameRateNum = format.frame_rate.num;
    init.frameRateDen = format.frame_rate.den;
    init.enablePTD = 1;

    NV_ENC_PRESET_CONFIG preset{};
    preset.version = NV_ENC_PRESET_CONFIG_VER;
    preset.presetCfg.version = NV_ENC_CONFIG_VER;
    check(api_.nvEncGetEncodePresetConfigEx(session_, init.encodeGUID, init.presetGUID, init.tuningInfo,
                                            &preset));
    set_rate_options(wanted, preset.presetCfg.rcParams);
    set_structure_options(wanted, preset.presetCfg);
    init.encodeConfig = &preset.presetCfg;
    check(api_.nvEncInitializeEncoder(session_, &init));
    settings = nvenc::configuration_of(nvenc::read_request(&init), gpu).settings;
  }

  void register_clip(int gpu) {
    for (std::int64_t index = 0; index < clip_.size(); ++index) {
      NV_ENC_REGISTER_RESOURCE resource{};
      resource.version = NV_ENC_REGISTER_RESOURCE_VER;
      resource.resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR;
      resource.width = resource.pitch = clip_.format().width;
      resource.height = clip_.format().height;
      resource.resourceToRegister =
          const_cast<std::uint8_t*>(clip_.frame(index, nullptr, gpu).planes[0].data);
      resource.bufferFormat = NV_ENC_BUFFER_FORMAT_IYUV;
      check(api_.nvEncRegisterResource(session_, &resource));
      resources_.push_back(resource.registeredResource);
    }
    cuda_stream_ = cuda_stream(gpu);
    void* stream = cuda_stream_.get();
    check(api_.nvEncSetIOCudaStreams(session_, &stream, &stream));
  }

  void allocate(Slot& slot) {
    NV_ENC_CREATE_BITSTREAM_BUFFER output{};
    output.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER;
    check(api_.nvEncCreateBitstreamBuffer(session_, &output));
    slot.output = output.bitstreamBuffer;
    if (!resources_.empty()) return;
    NV_ENC_CREATE_INPUT_BUFFER input{};
    input.version = NV_ENC_CREATE_INPUT_BUFFER_VER;
    input.width = clip_.format().width;
    input.height = clip_.format().height;
    input.bufferFmt = NV_ENC_BUFFER_FORMAT_IYUV;
    check(api_.nvEncCreateInputBuffer(session_, &input));
    slot.input = input.inputBuffer;
  }

  void copy_in(std::int64_t index, void* buffer) {
    NV_ENC_LOCK_INPUT_BUFFER lock{};
    lock.version = NV_ENC_LOCK_INPUT_BUFFER_VER;
    lock.inputBuffer = buffer;
    check(api_.nvEncLockInputBuffer(session_, &lock));
    const VideoFormat& format = clip_.format();
    const VideoFormat padded{static_cast<int>(lock.pitch), format.height};
    copy_picture(clip_.frame(index, nullptr).planes,
                 io::packed_picture(static_cast<std::uint8_t*>(lock.bufferDataPtr), padded), format.width,
                 format.height);
    check(api_.nvEncUnlockInputBuffer(session_, buffer));
  }

  /// A frame's timestamp is the moment of its submission.
  void submit(std::int64_t index, Slot& slot) {
    const auto now = Stopwatch::Clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
    if (resources_.empty()) {
      copy_in(index, slot.input);
    } else {
      NV_ENC_MAP_INPUT_RESOURCE mapping{};
      mapping.version = NV_ENC_MAP_INPUT_RESOURCE_VER;
      mapping.registeredResource = resources_[index % clip_.size()];
      check(api_.nvEncMapInputResource(session_, &mapping));
      slot.input = mapping.mappedResource;
    }
    encode({.inputWidth = static_cast<std::uint32_t>(clip_.format().width),
            .inputHeight = static_cast<std::uint32_t>(clip_.format().height),
            .inputTimeStamp = static_cast<std::uint64_t>(now),
            .inputBuffer = slot.input,
            .outputBitstream = slot.output,
            .bufferFmt = NV_ENC_BUFFER_FORMAT_IYUV,
            .pictureStruct = NV_ENC_PIC_STRUCT_FRAME});
  }

  void encode(NV_ENC_PIC_PARAMS picture) {
    picture.version = NV_ENC_PIC_PARAMS_VER;
    check(api_.nvEncEncodePicture(session_, &picture));
  }

  void take(const Slot& slot, Measurements& measurements, io::OutputFile* output) {
    NV_ENC_LOCK_BITSTREAM lock{};
    lock.version = NV_ENC_LOCK_BITSTREAM_VER;
    lock.outputBitstream = slot.output;
    check(api_.nvEncLockBitstream(session_, &lock));
    Packet packet{{static_cast<const std::uint8_t*>(lock.bitstreamBufferPtr), lock.bitstreamSizeInBytes}};
    const auto latency =
        Stopwatch::Clock::now().time_since_epoch() - std::chrono::nanoseconds(lock.outputTimeStamp);
    packet.stats.latency_us = std::chrono::duration<double, std::micro>(latency).count();
    measurements.add(packet);
    if (output != nullptr) output->write(packet.data);
    check(api_.nvEncUnlockBitstream(session_, slot.output));
    if (!resources_.empty()) check(api_.nvEncUnmapInputResource(session_, slot.input));
  }

  const Clip& clip_;
  CudaStream cuda_stream_{nullptr, nullptr};
  NV_ENCODE_API_FUNCTION_LIST api_{.version = NV_ENCODE_API_FUNCTION_LIST_VER};
  void* session_ = nullptr;
  std::vector<void*> resources_;
  std::vector<Slot> slots_;
};

}  // namespace

Measured run_through_nvenc(const BenchOptions& options, int gpu, const Clip& clip, io::OutputFile* output) {
  const std::int64_t frames = options.frames.value_or(clip.size());
  std::deque<NvencClient> clients;
  for (int i = 0; i < options.streams; ++i) clients.emplace_back(options, gpu, clip);
  Measurements measurements(frames * options.streams, {});
  std::latch started(1);
  {
    std::vector<std::jthread> threads;
    or_exit([&] {
      for (NvencClient& client : clients) {
        threads.emplace_back([&] {
          started.wait();
          or_exit([&] { client.run(frames, measurements, &client == &clients.front() ? output : nullptr); });
        });
      }
    });
    measurements.start();
    started.count_down();
  }
  Measured run{measurements.results(), clients.front().settings};
  run.results.push_back({"streams", std::int64_t{options.streams}});
  run.results.push_back({"encoder", std::string("nvenc")});
  run.results.push_back({"device", "cuda:" + std::to_string(gpu)});
  return run;
}

}  // namespace vpipe::tools
