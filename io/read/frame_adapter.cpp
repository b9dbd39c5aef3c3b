#include "io/read/frame_adapter.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "io/decode/cuda_frames.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

// Exact rounding gives the same pictures, and so the same stream, on every CPU.
constexpr int kScalerFlags =
    static_cast<int>(SWS_BICUBIC) | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INP | SWS_FULL_CHR_H_INT;

struct CommonFormat {
  std::string_view name;  ///< FFmpeg's, since each version knows more.
  PixelFormat pixels;
  SampleType samples = SampleType::integer;
};

constexpr auto kCommonFormats = [] {
  using enum PixelFormat;
  using enum SampleType;
  // clang-format off
  return std::to_array<CommonFormat>({
    {"yuv420p", i420}, {"yuvj420p", i420}, {"yuva420p", i420},
    {"yuv422p", i422}, {"yuvj422p", i422}, {"yuva422p", i422},
    {"yuv444p", i444}, {"yuvj444p", i444}, {"yuva444p", i444},
    {"yuv420p10le", i420_10}, {"yuv422p10le", i422_10}, {"yuv444p10le", i444_10}, {"yuva444p10le", i444_10},
    {"yuv420p16le", i420, uint16}, {"yuva420p16le", i420, uint16},
    {"yuv422p16le", i422, uint16}, {"yuva422p16le", i422, uint16},
    {"yuv444p16le", i444, uint16}, {"yuva444p16le", i444, uint16},
    {"nv12", nv12}, {"nv21", nv21}, {"p010le", p010}, {"yuyv422", yuyv}, {"uyvy422", uyvy},
    {"gray", grey}, {"gray10le", grey_10}, {"gray12le", grey_12},
    {"gray16le", grey, uint16}, {"grayf16le", grey, float16}, {"grayf32le", grey, float32},
    {"rgb24", rgb}, {"bgr24", bgr}, {"rgba", rgba}, {"rgb0", rgba}, {"bgra", bgra}, {"bgr0", bgra},
    {"argb", argb}, {"0rgb", argb}, {"abgr", abgr}, {"0bgr", abgr},
    {"rgb48le", rgb, uint16}, {"rgba64le", rgba, uint16},
    {"gbrp", rgb_planar}, {"gbrap", rgb_planar},
    {"gbrpf16le", rgb_planar, float16}, {"gbrapf16le", rgb_planar, float16},
    {"gbrpf32le", rgb_planar, float32}, {"gbrapf32le", rgb_planar, float32},
  });
  // clang-format on
}();

const CommonFormat* find_common(std::string_view name) {
  const auto* found = std::ranges::find(kCommonFormats, name, &CommonFormat::name);
  return found != std::end(kCommonFormats) ? found : nullptr;
}

/// The frame's own, or the nearest that loses none of its alpha, depth or chroma. For a stream that
/// `may_be_deep`, samples of 10 bits, and grey ones of 12, keep their codes.
const CommonFormat& common_format(const AVFrame& frame, bool may_be_deep) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  const int depth = layout.comp[0].depth;
  if (is_grey(frame) && (depth == 10 || depth == 12))
    return *find_common("gray" + std::to_string(may_be_deep ? depth : 16) + "le");
  if (const CommonFormat* own = find_common(layout.name)) return *own;
  const bool is_deep = depth > 8;
  const bool with_alpha = (layout.flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  if (is_rgb(frame) || layout.nb_components == 2)
    return *find_common(with_alpha ? (is_deep ? "rgba64le" : "rgba") : (is_deep ? "rgb48le" : "rgb24"));
  if (layout.nb_components == 1) return *find_common(is_deep ? "gray16le" : "gray");
  const char* chroma = layout.log2_chroma_w == 0 ? "444p" : layout.log2_chroma_h == 0 ? "422p" : "420p";
  const char* words = may_be_deep && depth == 10 && !with_alpha ? "10le" : is_deep ? "16le" : "";
  return *find_common(std::string(with_alpha ? "yuva" : "yuv") + chroma + words);
}

void require_lossless_pixels(const std::string& name, const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  const int depth = layout.comp[0].depth;
  const bool is_420 = layout.nb_components == 3 && layout.log2_chroma_w == 1 && layout.log2_chroma_h == 1;
  const bool fits = depth <= 8 || depth == 10 || (is_grey(frame) && (depth == 12 || depth == 16));
  if ((is_420 || is_grey(frame)) && fits && !is_float(frame)) return;
  throw Error(name + " cannot be coded losslessly: its pixel format is " + layout.name +
              ", and only 4:2:0 of 8 or 10 bits and grey of 8, 10, 12 or 16 bits can");
}

/// Leaves out of a frame's colours whatever would have its samples converted. Chroma in the centre of its
/// pixels stays there however they are turned.
void keep_samples(FrameFormat& format) {
  FrameColor& color = format.color;
  color.profile.reset();
  if (color.transfer == AVCOL_TRC_LINEAR) color.transfer = kUnspecified;
  const bool is_centred = color.chroma_site == ChromaSite::centre || format.orientation != Orientation();
  color.chroma_site = is_centred ? ChromaSite::centre : ChromaSite::left;
}

}  // namespace

FrameAdapter::FrameAdapter(const VideoTraits& video, const AVFrame& first, Orientation orientation,
                           const ReaderOptions& options)
    : video_(video),
      background_(video.has_junk_alpha ? options.background : options.background.value_or(Rgb())),
      first_size_{first.width, first.height},
      first_aspect_(first.sample_aspect_ratio),
      colors_(video.codec, video.peak_nits),
      fit_(options.fit),
      may_be_deep_(options.bit_depth != 8),
      is_lossless_(options.lossless),
      first_(describe_first(first, orientation, options.crop)),
      samples_(video, first, first_, options),
      format_(format_for(options.scaling())) {}

FrameFormat FrameAdapter::describe_first(const AVFrame& first, Orientation orientation,
                                         const std::optional<Region>& region) {
  FrameFormat format = describe(first, orientation);
  if (region) crop_.emplace(video_.name, *region, format).apply(format);
  return format;
}

FrameFormat FrameAdapter::describe(const AVFrame& frame, Orientation orientation) {
  if (is_lossless_) require_lossless_pixels(video_.name, frame);
  const CommonFormat& common = common_format(frame, may_be_deep_);
  FrameFormat format{.pixels = common.pixels,
                     .width = frame.width,
                     .height = frame.height,
                     .full_range = is_full_range(frame),
                     .orientation = orientation,
                     .samples = common.samples,
                     .color = colors_.of(frame),
                     .sample_aspect = sample_aspect_of(frame),
                     .fit = fit_};
  if (background_ && has_alpha(frame)) {
    // OpenEXR's always is.
    const bool is_multiplied =
        video_.has_premultiplied_alpha || is_premultiplied(frame).value_or(is_float(frame));
    format.alpha = is_multiplied ? Alpha::premultiplied : Alpha::straight;
    format.background = *background_;
  }
  const auto [left, top, right, bottom] = video_.crop;
  if (has_first_size(frame) && left + right < frame.width && top + bottom < frame.height)
    format.crop = video_.crop;
  if (crop_) crop_->apply(format);
  if (is_lossless_) keep_samples(format);
  return format;
}

bool FrameAdapter::has_first_size(const AVFrame& frame) const {
  return frame.width == first_size_.width && frame.height == first_size_.height;
}

/// The container may overrule the first frame, and so all that are like it.
Rational FrameAdapter::sample_aspect_of(const AVFrame& frame) const {
  const AVRational own = frame.sample_aspect_ratio;
  const bool is_like_first =
      own.num > 0 ? av_cmp_q(own, first_aspect_) == 0 : has_first_size(frame) || first_aspect_.num <= 0;
  const auto [num, den] = is_like_first ? video_.sample_aspect : own;
  return num > 0 && den > 0 ? Rational{num, den} : Rational{1, 1};
}

Frame FrameAdapter::adapt(const AVFrame& frame, Orientation orientation) {
  const bool is_common = common_format(frame, may_be_deep_).name == layout_of(frame).name;
  const AVFrame& common = is_common ? frame : to_common_format(frame);
  Frame result{.planes = picture_of(common),
               .format = describe(frame, orientation),
               .alpha = {common.data[3], common.linesize[3]}};
  // FFmpeg's planes are G, B and R.
  if (result.format->pixels == PixelFormat::rgb_planar)
    result.planes = {result.planes[2], result.planes[0], result.planes[1]};
  if (is_on_device(frame)) {
    result.memory = Memory::device;
    result.cuda_stream = cuda_stream_of(frame);
  }
  return result;
}

const AVFrame& FrameAdapter::to_common_format(const AVFrame& frame) {
  const std::tuple source(frame.width, frame.height, frame.format, is_full_range(frame));
  if (source != scaler_source_) open_scaler(frame);
  scaler_source_ = source;
  check(
      sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, common_->data, common_->linesize),
      "cannot convert a frame");
  return *common_;
}

void FrameAdapter::open_scaler(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  av_frame_unref(common_.get());
  common_->width = frame.width;
  common_->height = frame.height;
  common_->format = av_get_pix_fmt(common_format(frame, may_be_deep_).name.data());
  const std::string failure = std::string("cannot convert from ") + layout.name;
  check(av_frame_get_buffer(common_.get(), 0), failure);

  scaler_ = own(sws_alloc_context());
  const std::pair<const char*, int> options[] = {{"srcw", frame.width},
                                                 {"dstw", frame.width},
                                                 {"srch", frame.height},
                                                 {"dsth", frame.height},
                                                 {"src_format", frame.format},
                                                 {"dst_format", common_->format},
                                                 {"src_range", is_full_range(frame)},
                                                 {"dst_range", is_full_range(frame)},
                                                 {"sws_flags", kScalerFlags}};
  for (const auto& [name, value] : options) check(av_opt_set_int(scaler_.get(), name, value, 0), failure);
  check(sws_init_context(scaler_.get(), nullptr, nullptr), failure);
}

}  // namespace vpipe::io
