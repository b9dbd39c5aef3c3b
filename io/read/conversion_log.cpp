#include "io/read/conversion_log.hpp"

#include <algorithm>
#include <cmath>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"
#include "io/decode/frame_color.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kDolbyVision = "Dolby Vision";

bool differ(int a, int b) {
  return a != b && a != kUnspecified && b != kUnspecified;
}

/// Side data is found by its name, since each version of FFmpeg knows more kinds.
bool has_side_data(const AVFrame& frame, std::string_view start_of_name) {
  return std::ranges::any_of(std::span(frame.side_data, frame.nb_side_data),
                             [&](const AVFrameSideData* data) {
                               const char* name = av_frame_side_data_name(data->type);
                               return name != nullptr && std::string_view(name).starts_with(start_of_name);
                             });
}

}  // namespace

ConversionLog::Appearance::Appearance(const AVFrame& frame)
    : width(frame.width),
      height(frame.height),
      shape((frame.sample_aspect_ratio.num > 0 ? av_q2d(frame.sample_aspect_ratio) : 1) * width / height),
      matrix(is_rgb(frame)                           ? kUnspecified
             : frame.colorspace == AVCOL_SPC_BT470BG ? AVCOL_SPC_SMPTE170M
                                                     : frame.colorspace),
      transfer(is_hdr(frame) ? frame.color_trc : AVCOL_TRC_BT709) {}

template <class Text>
void ConversionLog::note(std::string_view topic, Text text) {
  if (said_.insert(topic).second) note_change("{}: {}", name_, text());
}

ConversionLog::ConversionLog(const VideoTraits& video, const AVFrame& first, const VideoFormat& format,
                             const ReaderOptions& options)
    : name_(video.name),
      first_(first),
      format_(format),
      codec_(video.codec),
      ignores_alpha_(video.has_junk_alpha && !options.background),
      is_lossless_(options.lossless) {
  if (video.dolby_compatibility == 0) {
    said_.insert(kDolbyVision);
    note_loss("{}: its colours need its Dolby Vision metadata, so they will be wrong", name_);
  }
  if (format.mastering_display || format.light_levels) said_.insert("mastering");
  check(first);
  if (video.dolby_compatibility) note(kDolbyVision, [] { return "the Dolby Vision metadata is left out"; });
  if (video.peak_nits > 0 && format.color.transfer == first.color_trc && is_hdr(first))
    note("mastering", [] { return "the HDR mastering metadata is left out"; });
}

void ConversionLog::check(const AVFrame& frame) {
  check_against_first(frame);
  check_depth(frame);
  check_samples(frame);
  check_metadata(frame);
}

void ConversionLog::check_against_first(const AVFrame& frame) {
  const Appearance appearance(frame);
  const auto when = [&] { return " at " + seconds_text(frame.pts); };
  if (appearance.width != first_.width || appearance.height != first_.height) {
    note("size", [&] {
      return "the size changes to " + size_text(appearance.width, appearance.height) + when() +
             "; every frame is scaled to " + size_text(format_.width, format_.height);
    });
  }
  if (std::abs(appearance.shape / first_.shape - 1) > 0.03)
    note("shape",
         [&] { return "the display aspect changes" + when() + "; the picture keeps it, between bars"; });
  if (differ(appearance.matrix, first_.matrix) || differ(appearance.transfer, first_.transfer))
    note("colours",
         [&] { return "the colour space changes" + when() + "; it is converted to the output's"; });
}

void ConversionLog::check_depth(const AVFrame& frame) {
  const int depth = layout_of(frame).comp[0].depth;
  // A lossless stream of 8 bits refuses deeper samples, and says so itself.
  if (depth <= format_.bit_depth || (is_lossless_ && format_.bit_depth == 8)) return;
  note("depth", [&] {
    const char* change = is_lossless_            ? "keep their values, which must fit in"
                         : format_.bit_depth > 8 ? "are rounded to"
                                                 : "are dithered to";
    return fmt::format("{}-bit samples {} {}-bit", depth, change, format_.bit_depth);
  });
}

void ConversionLog::check_samples(const AVFrame& frame) {
  if (format_.grey && !is_grey(frame)) note("grey", [] { return "the colour is left out"; });
  if (is_lossless_ && !format_.grey && frame.chroma_location > AVCHROMA_LOC_CENTER)
    note("site", [] { return "the chroma samples are kept, but the output states another site for them"; });
  if (is_hdr(frame)) {
    note("HDR", [&] {
      return std::string(frame.color_trc == AVCOL_TRC_SMPTE2084 ? "PQ" : "HLG") +
             (format_.color.transfer == frame.color_trc
                  ? " HDR is kept, and needs a player that knows it"
                  : " HDR is tone-mapped to SDR; `hdr = keep` keeps it");
    });
  }
  if (is_linear(frame, codec_) && !is_lossless_)
    note("linear", [] { return "linear light is given sRGB's curve"; });
  if (!said_.contains("alpha") && has_alpha(frame)) {
    note("alpha", [&] {
      return ignores_alpha_ ? "the alpha of raw frames is ignored, unless there is a `background`"
                            : "the alpha channel is left out, and what is transparent shows the background";
    });
  }
}

void ConversionLog::check_metadata(const AVFrame& frame) {
  // Tone mapping uses it up.
  if (is_hdr(frame) && format_.color.transfer == frame.color_trc && has_side_data(frame, "Mastering display"))
    note("mastering", [] { return "the HDR mastering metadata is left out"; });
  if (has_side_data(frame, "HDR Dynamic"))
    note("dynamic", [] { return "the dynamic HDR metadata is left out"; });
  if (has_side_data(frame, kDolbyVision))
    note(kDolbyVision, [] { return "the Dolby Vision metadata is left out"; });
}

}  // namespace vpipe::io
