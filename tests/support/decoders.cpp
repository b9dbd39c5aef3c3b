#include "tests/support/decoders.hpp"

#include <dlfcn.h>
#include <libde265/de265.h>
#include <wels/codec_api.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/hwcontext.h>
#include <libavutil/pixdesc.h>
}

namespace vpipe::test {
namespace {

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

template <class T>
auto own(T* object, void (*release)(T**)) {
  const auto destroy = [release](T* pointer) { release(&pointer); };
  return std::unique_ptr<T, decltype(destroy)>(object, destroy);
}

bool is_slice(std::span<const std::uint8_t> unit) {
  return nal_type(unit) <= 5;
}

// 7.3.3. No emulation-prevention byte can stand this early in the slices of a test.
bool is_b_slice(std::span<const std::uint8_t> unit) {
  if (!is_slice(unit)) return false;
  std::size_t position = 40;  // Past the start code and the NAL header.
  const auto bit = [&] {
    require(position / 8 < unit.size(), "a slice header is cut short");
    const unsigned value = unit[position / 8] >> (7 - position % 8) & 1U;
    ++position;
    return value;
  };
  const auto ue = [&] {
    int zeros = 0;
    while (bit() == 0) ++zeros;
    unsigned value = 1;
    for (; zeros > 0; --zeros) value = 2 * value + bit();
    return value - 1;
  };
  ue();  // first_mb_in_slice
  return ue() % 5 == 1;
}

/// One ends with the slice before a unit that is no slice, or which starts a picture.
std::vector<Bytes> access_units(std::span<const std::uint8_t> stream) {
  std::vector<Bytes> pictures;
  const bool hevc = is_hevc(stream);
  const std::size_t header = hevc ? 6 : 5;
  bool after_slice = true;
  for (const auto unit : nal_units(stream)) {
    const bool slice = hevc ? unit[4] < 64 : is_slice(unit);
    if (pictures.empty() || (after_slice && (!slice || (unit.size() > header && unit[header] >= 0x80))))
      pictures.emplace_back();
    pictures.back().insert(pictures.back().end(), unit.begin(), unit.end());
    after_slice = slice;
  }
  return pictures;
}

using FrameSink = std::function<void(const AVFrame&)>;

int receive_frames(AVCodecContext& context, const FrameSink& sink) {
  const auto frame = own(av_frame_alloc(), av_frame_free);
  for (int count = 0;; ++count) {
    const int status = avcodec_receive_frame(&context, frame.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return count;
    require(status == 0, "FFmpeg found an error");
    require(frame->decode_error_flags == 0, "FFmpeg concealed an error");
    sink(*frame);
  }
}

auto decoder_for(std::span<const std::uint8_t> stream) {
  return own(
      avcodec_alloc_context3(avcodec_find_decoder(is_hevc(stream) ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264)),
      avcodec_free_context);
}

auto strict_decoder(std::span<const std::uint8_t> stream) {
  auto context = decoder_for(stream);
  context->err_recognition =
      AV_EF_BITSTREAM | AV_EF_BUFFER | AV_EF_EXPLODE | AV_EF_COMPLIANT | AV_EF_AGGRESSIVE;
  context->flags |= AV_CODEC_FLAG_UNALIGNED;
  return context;
}

void decode_frames(AVCodecContext& context, std::span<const std::uint8_t> stream, const FrameSink& sink) {
  require(avcodec_open2(&context, nullptr, nullptr) == 0, "FFmpeg has no such decoder");
  const auto packet = own(av_packet_alloc(), av_packet_free);
  int held = 0;
  for (Bytes& access_unit : access_units(stream)) {
    packet->data = access_unit.data();
    packet->size = static_cast<int>(access_unit.size());
    require(avcodec_send_packet(&context, packet.get()) == 0, "FFmpeg found an error");
    held += 1 - receive_frames(context, sink);
    require(held <= context.has_b_frames, "FFmpeg held more pictures back than the stream reorders");
  }
  require(avcodec_send_packet(&context, nullptr) == 0, "FFmpeg found an error");
  require(receive_frames(context, sink) == held, "FFmpeg dropped a picture");
}

/// Null if there is none. It is slow to start, so it lasts as long as the process.
AVBufferRef* cuda_device() {
  static AVBufferRef* const device = [] {
    AVBufferRef* created = nullptr;
    av_hwdevice_ctx_create(&created, AV_HWDEVICE_TYPE_CUDA, nullptr, nullptr, 0);
    return created;
  }();
  return device;
}

// If NVDEC refuses the stream, FFmpeg asks again without it.
AVPixelFormat cuda_or_nothing(AVCodecContext* /*context*/, const AVPixelFormat* offered) {
  while (*offered != AV_PIX_FMT_CUDA && *offered != AV_PIX_FMT_NONE) ++offered;
  return *offered;
}

Bytes downloaded(const AVFrame& on_device) {
  require(on_device.format == AV_PIX_FMT_CUDA, "a picture was not decoded by NVDEC");
  const auto nv12 = own(av_frame_alloc(), av_frame_free);
  require(av_hwframe_transfer_data(nv12.get(), &on_device, 0) == 0, "cannot fetch a picture from NVDEC");
  Bytes picture;
  const auto append = [&](int plane, int x, int y) {
    const std::uint8_t* row = nv12->data[plane] + y * nv12->linesize[plane];
    if (nv12->format == AV_PIX_FMT_NV12) return picture.push_back(row[x]);
    const int sample = (row[2 * x] | row[2 * x + 1] << 8) >> 6;  // P010
    picture.insert(picture.end(),
                   {static_cast<std::uint8_t>(sample), static_cast<std::uint8_t>(sample >> 8)});
  };
  for (int y = 0; y < on_device.height; ++y) {
    for (int x = 0; x < on_device.width; ++x) append(0, x, y);
  }
  for (const int component : {0, 1}) {
    for (int y = 0; y < on_device.height / 2; ++y) {
      for (int x = component; x < on_device.width; x += 2) append(1, x, y);
    }
  }
  return picture;
}

/// A grey picture has only its first plane.
Bytes picture_of(const Picture& planes, int width, int height, int bit_depth, bool grey) {
  const int row_bytes = bit_depth > 8 ? 2 * width : width;
  if (!grey) return packed(planes, row_bytes, height);
  Bytes picture = packed({planes[0], planes[0], planes[0]}, row_bytes, height);
  picture.resize(picture.size() * 2 / 3);
  append_flat_chroma(bit_depth, picture);
  return picture;
}

Bytes picture_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const auto plane = [&](int i) { return Plane{frame.data[i], frame.linesize[i]}; };
  return picture_of({plane(0), plane(1), plane(2)}, frame.width, frame.height, layout.comp[0].depth,
                    layout.nb_components == 1);
}

Bytes picture_of(const de265_image* image) {
  const auto plane = [&](int i) {
    int pitch = 0;
    const std::uint8_t* data = de265_get_image_plane(image, i, &pitch);
    return Plane{data, pitch};
  };
  return picture_of({plane(0), plane(1), plane(2)}, de265_get_image_width(image, 0),
                    de265_get_image_height(image, 0), de265_get_bits_per_pixel(image, 0),
                    de265_get_chroma_format(image) == de265_chroma_mono);
}

auto openh264_decoder(ERROR_CON_IDC concealment) {
  ISVCDecoder* created = nullptr;
  require(WelsCreateDecoder(&created) == 0, "OpenH264 did not start");
  std::unique_ptr<ISVCDecoder, void (*)(ISVCDecoder*)> decoder(created, WelsDestroyDecoder);
  SDecodingParam parameters{};
  parameters.eEcActiveIdc = concealment;
  parameters.sVideoProperty.eVideoBsType = VIDEO_BITSTREAM_AVC;
  require(decoder->Initialize(&parameters) == 0, "OpenH264 did not start");
  return decoder;
}

Bytes picture_of(const std::array<std::uint8_t*, 3>& planes, const SBufferInfo& info) {
  const SSysMEMBuffer& layout = info.UsrData.sSystemBuffer;
  const auto plane = [&](int i) { return Plane{planes[i], layout.iStride[std::min(i, 1)]}; };
  return packed({plane(0), plane(1), plane(2)}, layout.iWidth, layout.iHeight);
}

/// Hands on the picture that `step` gives, if it gives one.
template <class Step>
bool openh264_step(const Step& step, const PictureSink& sink) {
  std::array<std::uint8_t*, 3> planes{};
  SBufferInfo info{};
  require(step(planes.data(), &info) == dsErrorFree, "OpenH264 found an error");
  if (info.iBufferStatus != 1) return false;
  sink(picture_of(planes, info));
  return true;
}

}  // namespace

std::vector<std::span<const std::uint8_t>> nal_units(std::span<const std::uint8_t> stream) {
  constexpr std::array<std::uint8_t, 4> kStartCode{0, 0, 0, 1};
  std::vector<std::span<const std::uint8_t>> units;
  while (!stream.empty()) {
    require(stream.size() > 4 && std::ranges::equal(stream.first(4), kStartCode),
            "a NAL unit lacks its start code");
    const auto next = std::search(stream.begin() + 4, stream.end(), kStartCode.begin(), kStartCode.end());
    units.emplace_back(stream.begin(), next);
    stream = {next, stream.end()};
  }
  return units;
}

bool is_hevc(std::span<const std::uint8_t> stream) {
  return stream.size() > 5 && (stream[4] == 0x40 || stream[4] == 0x46) && stream[5] == 1;
}

bool has_b_slices(std::span<const std::uint8_t> stream) {
  return std::ranges::any_of(nal_units(stream), is_b_slice);
}

void decode_with_ffmpeg(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  decode_frames(*strict_decoder(stream), stream, [&](const AVFrame& frame) { sink(picture_of(frame)); });
}

void decode_with_libde265(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  const std::unique_ptr<de265_decoder_context, decltype(&de265_free_decoder)> decoder(de265_new_decoder(),
                                                                                      de265_free_decoder);
  require(de265_push_data(decoder.get(), stream.data(), static_cast<int>(stream.size()), 0, nullptr) ==
                  DE265_OK &&
              de265_flush_data(decoder.get()) == DE265_OK,
          "libde265 did not start");
  for (int more = 1; more != 0;) {
    const de265_error status = de265_decode(decoder.get(), &more);
    require(status == DE265_OK && de265_get_warning(decoder.get()) == DE265_OK, "libde265 found an error");
    for (; const de265_image* image = de265_peek_next_picture(decoder.get());
         de265_release_next_picture(decoder.get()))
      sink(picture_of(image));
  }
}

std::map<std::size_t, Bytes> play_with_ffmpeg(std::span<const Bytes> packets) {
  const auto context = decoder_for(packets.front());
  context->log_level_offset = AV_LOG_DEBUG;  // It has much to say of what is missing.
  require(avcodec_open2(context.get(), nullptr, nullptr) == 0, "FFmpeg has no such decoder");
  const auto packet = own(av_packet_alloc(), av_packet_free);
  const auto frame = own(av_frame_alloc(), av_frame_free);
  std::map<std::size_t, Bytes> shown;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    packet->data = const_cast<std::uint8_t*>(packets[i].data());
    packet->size = static_cast<int>(packets[i].size());
    packet->pts = static_cast<std::int64_t>(i);
    if (packets[i].empty() || avcodec_send_packet(context.get(), packet.get()) != 0) continue;
    while (avcodec_receive_frame(context.get(), frame.get()) == 0) shown[frame->pts] = picture_of(*frame);
  }
  return shown;
}

std::map<std::size_t, Bytes> play_with_openh264(std::span<const Bytes> packets) {
  const auto decoder = openh264_decoder(ERROR_CON_SLICE_COPY);
  int quiet = WELS_LOG_QUIET;
  decoder->SetOption(DECODER_OPTION_TRACE_LEVEL, &quiet);
  std::map<std::size_t, Bytes> shown;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (packets[i].empty()) continue;
    std::array<std::uint8_t*, 3> planes{};
    SBufferInfo info{};
    info.uiInBsTimeStamp = i;
    decoder->DecodeFrameNoDelay(packets[i].data(), static_cast<int>(packets[i].size()), planes.data(), &info);
    if (info.iBufferStatus == 1) shown[info.uiOutYuvTimeStamp] = picture_of(planes, info);
  }
  return shown;
}

std::optional<std::string> why_not_nvdec(const VideoFormat& format, bool hevc) {
  // What every generation takes.
  if (format.width < (hevc ? 144 : 48) || format.height < (hevc ? 144 : 16) ||
      std::max(format.width, format.height) > 4096)
    return hevc ? "it takes 144x144 to 4096x4096" : "it takes 48x16 to 4096x4096";
  if (format.grey) return "it takes no grey streams";
  static const bool has_library = dlopen("libnvcuvid.so.1", RTLD_LAZY) != nullptr;
  if (!has_library) return "the driver's libnvcuvid is not installed";
  if (cuda_device() == nullptr) return "FFmpeg can open no CUDA device";
  return std::nullopt;
}

void decode_with_nvdec(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  require(cuda_device() != nullptr, "FFmpeg can open no CUDA device");
  const auto context = strict_decoder(stream);
  context->hw_device_ctx = av_buffer_ref(cuda_device());
  context->get_format = cuda_or_nothing;
  decode_frames(*context, stream, [&](const AVFrame& frame) { sink(downloaded(frame)); });
}

void decode_with_openh264(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  require(!has_b_slices(stream), "OpenH264 is no judge of B-slices");
  const auto decoder = openh264_decoder(ERROR_CON_DISABLE);
  // Past Baseline it may hold pictures back, whatever the stream says of reordering.
  int held = 0;
  for (const Bytes& unit : access_units(stream)) {
    const auto decode = [&](std::uint8_t** planes, SBufferInfo* info) {
      return decoder->DecodeFrameNoDelay(unit.data(), static_cast<int>(unit.size()), planes, info);
    };
    ++held;
    if (openh264_step(decode, sink)) --held;
  }
  int ended = 1;
  decoder->SetOption(DECODER_OPTION_END_OF_STREAM, &ended);
  const auto flush = [&](std::uint8_t** planes, SBufferInfo* info) {
    return decoder->FlushFrame(planes, info);
  };
  for (; held > 0; --held) require(openh264_step(flush, sink), "OpenH264 dropped a picture");
}

}  // namespace vpipe::test
