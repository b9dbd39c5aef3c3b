#include "io/mux/header_writer.hpp"

extern "C" {
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>
}

#include <algorithm>
#include <optional>
#include <string_view>

#include "io/base/notes.hpp"

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

/// A photograph may tell where it was taken, in XMP or in EXIF of either byte order.
bool tells_its_location(const Cover& cover) {
  using namespace std::string_view_literals;
  const std::string_view bytes(reinterpret_cast<const char*>(cover.bytes.data()), cover.bytes.size());
  const auto signs = {"GPSLatitude"sv, "\x88\x25\0\x04\0\0\0\x01"sv, "\x25\x88\x04\0\x01\0\0\0"sv};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return bytes.find(sign) != bytes.npos; });
}

/// Returns null if it does not decode.
Owned<AVFrame> decode_cover(const Cover& cover) {
  const AVCodec* codec = avcodec_find_decoder(cover.codec);
  if (codec == nullptr) return nullptr;
  const auto decoder = own(avcodec_alloc_context3(codec));
  const auto packet = own(av_packet_alloc());
  set_bytes(*packet, cover.bytes);
  auto picture = own(av_frame_alloc());
  const bool is_decoded = avcodec_open2(decoder.get(), codec, nullptr) >= 0 &&
                          avcodec_send_packet(decoder.get(), packet.get()) >= 0 &&
                          avcodec_receive_frame(decoder.get(), picture.get()) >= 0;
  return is_decoded ? std::move(picture) : nullptr;
}

/// Returns the same picture with none of its tags, or nothing if this FFmpeg cannot make it.
std::optional<Cover> as_png(const Cover& cover) {
  const auto picture = decode_cover(cover);
  const AVCodec* png = avcodec_find_encoder(AV_CODEC_ID_PNG);
  if (!picture || png == nullptr) return std::nullopt;
  const auto encoder = own(avcodec_alloc_context3(png));
  const auto rgba = own(av_frame_alloc());
  rgba->width = encoder->width = picture->width;
  rgba->height = encoder->height = picture->height;
  rgba->format = encoder->pix_fmt = AV_PIX_FMT_RGBA;
  encoder->time_base = {1, 1};
  const Owned<SwsContext> converter(sws_getContext(
      picture->width, picture->height, static_cast<AVPixelFormat>(picture->format), rgba->width, rgba->height,
      AV_PIX_FMT_RGBA, SWS_BICUBIC | SWS_BITEXACT | SWS_ACCURATE_RND, nullptr, nullptr, nullptr));
  if (!converter || av_frame_get_buffer(rgba.get(), 0) < 0) return std::nullopt;
  sws_scale(converter.get(), picture->data, picture->linesize, 0, rgba->height, rgba->data, rgba->linesize);
  const auto packet = own(av_packet_alloc());
  if (avcodec_open2(encoder.get(), png, nullptr) < 0 || avcodec_send_frame(encoder.get(), rgba.get()) < 0 ||
      avcodec_receive_packet(encoder.get(), packet.get()) < 0)
    return std::nullopt;
  const std::string stem = cover.file_name.substr(0, cover.file_name.rfind('.'));
  const auto bytes = bytes_of(*packet);
  return Cover{AV_CODEC_ID_PNG, {bytes.begin(), bytes.end()}, stem.empty() ? "" : stem + ".png", cover.title};
}

std::optional<Cover> fit_cover(const Cover& cover, const std::string& input, const Container& container,
                               Metadata metadata) {
  if (!container.is_iso() && container.kind != Kind::matroska) return std::nullopt;
  // Readers of Matroska take no BMP for a cover.
  const bool fits = cover.codec == AV_CODEC_ID_MJPEG || cover.codec == AV_CODEC_ID_PNG ||
                    (container.is_iso() ? cover.codec == AV_CODEC_ID_BMP
                                        : cover.codec == AV_CODEC_ID_GIF || cover.codec == AV_CODEC_ID_TIFF);
  if (fits && (metadata == Metadata::all || !tells_its_location(cover))) return cover;
  auto converted = as_png(cover);
  if (converted) {
    note_change("{}: the cover picture is converted to PNG{}", input,
                fits ? ", which leaves its location out" : "");
  }
  return converted;
}

bool holds_spherical(const Container& container, const AVSphericalMapping& mapping) {
  return (container.kind == Kind::mp4 || container.kind == Kind::matroska) &&
         (mapping.projection == AV_SPHERICAL_EQUIRECTANGULAR || mapping.projection == AV_SPHERICAL_CUBEMAP ||
          mapping.projection == AV_SPHERICAL_EQUIRECTANGULAR_TILE);
}

bool holds_stereo(const Container& container, const AVStereo3D& stereo) {
  const auto is = [&](std::initializer_list<AVStereo3DType> types) {
    return std::ranges::count(types, stereo.type) != 0;
  };
  if (is({AV_STEREO3D_2D, AV_STEREO3D_SIDEBYSIDE, AV_STEREO3D_TOPBOTTOM}))
    return container.kind == Kind::matroska || (container.kind == Kind::mp4 && stereo.flags == 0);
  return container.kind == Kind::matroska &&
         is({AV_STEREO3D_CHECKERBOARD, AV_STEREO3D_LINES, AV_STEREO3D_COLUMNS, AV_STEREO3D_FRAMESEQUENCE});
}

/// Matroska's cover is an attached file whose name starts with "cover".
void attach_cover(const Cover& cover, int number, AVFormatContext& muxer) {
  AVStream& stream = new_stream(muxer);
  stream.codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  set_extradata(*stream.codecpar, cover.bytes);
  const std::string kind = cover.codec == AV_CODEC_ID_MJPEG ? "jpeg" : avcodec_get_name(cover.codec);
  const std::string usual_name =
      "cover" + (number > 1 ? std::to_string(number) : "") + "." + (kind == "jpeg" ? "jpg" : kind);
  av_dict_set(&stream.metadata, "filename", (cover.file_name.empty() ? usual_name : cover.file_name).c_str(),
              0);
  av_dict_set(&stream.metadata, "mimetype", ("image/" + kind).c_str(), 0);
  if (!cover.title.empty()) av_dict_set(&stream.metadata, "title", cover.title.c_str(), 0);
}

}  // namespace

HeaderExtras fit_header_extras(const HeaderExtras& extras, const std::string& input,
                               const Container& container, Metadata metadata,
                               std::vector<std::string>& left_out) {
  HeaderExtras kept;
  for (const Cover& cover : extras.covers) {
    if (auto fitted = fit_cover(cover, input, container, metadata)) kept.covers.push_back(std::move(*fitted));
  }
  if (const std::size_t lost = extras.covers.size() - kept.covers.size(); lost > 0)
    left_out.push_back(lost == 1 ? "the cover picture" : std::to_string(lost) + " cover pictures");
  for (Cover& cover : kept.covers) {
    if (metadata == Metadata::none) cover.title.clear();
  }
  if (!extras.spherical.empty()) {
    if (holds_spherical(container, *reinterpret_cast<const AVSphericalMapping*>(extras.spherical.data()))) {
      kept.spherical = extras.spherical;
    } else {
      left_out.emplace_back("the tag that makes it a 360-degree video");
    }
  }
  if (!extras.stereo.empty()) {
    const auto& stereo = *reinterpret_cast<const AVStereo3D*>(extras.stereo.data());
    if (holds_stereo(container, stereo)) {
      kept.stereo = extras.stereo;
    } else if (stereo.type != AV_STEREO3D_2D) {
      left_out.emplace_back("the tag that makes it a stereo 3D video");
    }
  }
  return kept;
}

CoverBoxes add_header_extras(const HeaderExtras& extras, const Container& container, bool writes_any_key,
                             AVFormatContext& muxer) {
  AVStream& video = *muxer.streams[0];
  if (!extras.spherical.empty()) add_side_data(video, AV_PKT_DATA_SPHERICAL, extras.spherical);
  if (!extras.stereo.empty()) add_side_data(video, AV_PKT_DATA_STEREO3D, extras.stereo);
  if (container.is_iso()) {
    // The boxes for those two are Google's, not ISO's.
    muxer.strict_std_compliance = std::min(muxer.strict_std_compliance, FF_COMPLIANCE_UNOFFICIAL);
    return {extras.covers, container, writes_any_key, muxer};
  }
  for (int number = 1; const Cover& cover : extras.covers) attach_cover(cover, number++, muxer);
  return {};
}

}  // namespace vpipe::io
