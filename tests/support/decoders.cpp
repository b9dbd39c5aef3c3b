#include "support/decoders.hpp"

#include <wels/codec_api.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

extern "C" {
#include <libavcodec/avcodec.h>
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

void decode_with_ffmpeg(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  const auto context =
      own(avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_H264)), avcodec_free_context);
  const auto packet = own(av_packet_alloc(), av_packet_free);
  const auto frame = own(av_frame_alloc(), av_frame_free);
  context->err_recognition =
      AV_EF_BITSTREAM | AV_EF_BUFFER | AV_EF_EXPLODE | AV_EF_COMPLIANT | AV_EF_AGGRESSIVE;
  context->flags |= AV_CODEC_FLAG_UNALIGNED;
  require(avcodec_open2(context.get(), nullptr, nullptr) == 0, "FFmpeg has no H.264 decoder");
  Bytes access_unit;
  for (const auto unit : nal_units(stream)) {
    access_unit.insert(access_unit.end(), unit.begin(), unit.end());
    if (!is_slice(unit)) continue;
    packet->data = access_unit.data();
    packet->size = static_cast<int>(access_unit.size());
    require(avcodec_send_packet(context.get(), packet.get()) == 0, "FFmpeg found an error");
    require(avcodec_receive_frame(context.get(), frame.get()) == 0, "FFmpeg held a picture back");
    require(frame->decode_error_flags == 0, "FFmpeg concealed an error");
    const auto plane = [&](int i) { return Plane{frame->data[i], frame->linesize[i]}; };
    sink(packed({plane(0), plane(1), plane(2)}, frame->width, frame->height));
    access_unit.clear();
  }
}

void decode_with_openh264(std::span<const std::uint8_t> stream, const PictureSink& sink) {
  ISVCDecoder* created = nullptr;
  require(WelsCreateDecoder(&created) == 0, "OpenH264 did not start");
  const std::unique_ptr<ISVCDecoder, void (*)(ISVCDecoder*)> decoder(created, WelsDestroyDecoder);
  SDecodingParam parameters{};
  parameters.eEcActiveIdc = ERROR_CON_DISABLE;
  parameters.sVideoProperty.eVideoBsType = VIDEO_BITSTREAM_AVC;
  require(decoder->Initialize(&parameters) == 0, "OpenH264 did not start");
  for (const auto unit : nal_units(stream)) {
    std::array<std::uint8_t*, 3> planes{};
    SBufferInfo info{};
    require(decoder->DecodeFrameNoDelay(unit.data(), static_cast<int>(unit.size()), planes.data(), &info) ==
                dsErrorFree,
            "OpenH264 found an error");
    if (!is_slice(unit)) continue;
    require(info.iBufferStatus == 1, "OpenH264 held a picture back");
    const SSysMEMBuffer& layout = info.UsrData.sSystemBuffer;
    const auto plane = [&](int i) { return Plane{planes[i], layout.iStride[std::min(i, 1)]}; };
    sink(packed({plane(0), plane(1), plane(2)}, layout.iWidth, layout.iHeight));
  }
}

}  // namespace vpipe::test
