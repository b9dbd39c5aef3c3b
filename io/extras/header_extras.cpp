#include "io/extras/header_extras.hpp"

extern "C" {
#include <libavutil/spherical.h>
}

#include <string_view>

namespace vpipe::io {
namespace {

/// From 7.1 on, FFmpeg also reports the flat picture of a phone's spatial video as a projection.
bool is_flat(std::span<const std::uint8_t> spherical) {
  const auto projection = reinterpret_cast<const AVSphericalMapping*>(spherical.data())->projection;
  return av_spherical_projection_name(projection) == std::string_view("rectilinear");
}

}  // namespace

/// The pictures of an MP4's chapters pass for attached ones too.
bool is_cover(const AVStream& stream) {
  return (stream.disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) ==
             AV_DISPOSITION_ATTACHED_PIC &&
         stream.attached_pic.size > 0;
}

HeaderExtras header_extras_of(const AVFormatContext& input, const AVStream& video) {
  HeaderExtras extras;
  for (const AVStream* stream : std::span(input.streams, input.nb_streams)) {
    if (!is_cover(*stream) || stream == &video) continue;
    const auto bytes = bytes_of(stream->attached_pic);
    extras.covers.push_back({stream->codecpar->codec_id,
                             {bytes.begin(), bytes.end()},
                             tag_of(stream->metadata, "filename"),
                             tag_of(stream->metadata, "title")});
  }
  const auto spherical = side_data_bytes(video, AV_PKT_DATA_SPHERICAL);
  if (!spherical.empty() && !is_flat(spherical)) extras.spherical.assign(spherical.begin(), spherical.end());
  const auto stereo = side_data_bytes(video, AV_PKT_DATA_STEREO3D);
  extras.stereo.assign(stereo.begin(), stereo.end());
  return extras;
}

}  // namespace vpipe::io
