#include "src/image/color_mapping.hpp"

#include <algorithm>
#include <cmath>

#include "src/image/colorimetry.hpp"
#include "src/image/light_curves.hpp"
#include "vpipe/converter.hpp"

namespace vpipe {
namespace {

struct ColorSpace {
  Curve curve;
  int primaries;  ///< Wide ones, or `kBt709`.
  int matrix;
};

int gamut_of(int primaries, Curve curve) {
  if (primaries == kUnspecified && is_hdr(curve)) return kBt2020;
  return is_wide_gamut(primaries) ? primaries : kBt709;
}

ColorSpace stream_space(const FrameFormat& from, const VideoFormat& to) {
  const Curve curve = curve_of(to.color.transfer);
  return {curve, gamut_of(to.color.primaries, curve), target_matrix(from, to)};
}

/// What a frame leaves unspecified is the stream's, unless its transfer says that it is another kind of
/// video.
ColorSpace frame_space(const FrameColor& color, const ColorSpace& stream) {
  const Curve curve = color.profile                    ? Curve::display
                      : color.transfer == kUnspecified ? stream.curve
                                                       : curve_of(color.transfer);
  const bool is_alike = curve == stream.curve;
  const int usual_matrix = is_alike ? stream.matrix : is_hdr(curve) ? kBt2020 : kBt709;
  return {curve,
          is_alike && color.primaries == kUnspecified ? stream.primaries : gamut_of(color.primaries, curve),
          color.matrix == kUnspecified || color.matrix == 0 ? usual_matrix : color.matrix};
}

bool is_yuv(const FrameFormat& format) {
  return layout_of(format.pixels).model == PixelLayout::Model::yuv;
}

bool changes_light(const FrameFormat& from, const VideoFormat& to) {
  const ColorSpace stream = stream_space(from, to);
  const ColorSpace frame = frame_space(from.color, stream);
  return from.color.profile || frame.curve != stream.curve || frame.primaries != stream.primaries;
}

Triple narrowed(const Vector3& v) {
  return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
}

TripleMap narrowed(const Matrix3& matrix) {
  return {{narrowed(matrix.rows[0]), narrowed(matrix.rows[1]), narrowed(matrix.rows[2])}};
}

Matrix3 xyz_from_frame(const FrameFormat& from, const ColorSpace& frame) {
  if (const auto& profile = from.color.profile) {
    Matrix3 to_bt709{};
    for (int i = 0; i < 9; ++i) to_bt709.rows[i / 3][i % 3] = profile->to_bt709[i];
    return xyz_from_rgb(kBt709) * to_bt709;
  }
  const Matrix3 from_rgb = xyz_from_rgb(frame.primaries);
  return is_yuv(from) && frame.matrix == kIctcp ? from_rgb * lms_from_rgb().inverse() : from_rgb;
}

/// Bilinear.
ChromaTaps chroma_taps(const Framing::Axis& axis) {
  ChromaTaps taps{axis.chroma_shift, axis.chroma_samples};
  for (int pixel = 0; pixel < 2; ++pixel) {
    const int quarters = axis.chroma_shift == 0 ? 4 * pixel : static_cast<int>(4 + 2 * (pixel - axis.site));
    for (int tap = 0; tap < 3; ++tap)
      taps.weights[pixel][tap] = std::max(4 - std::abs(quarters - 4 * tap), 0);
  }
  return taps;
}

}  // namespace

int presumed_matrix(int width, int height) {
  return width >= 1280 || height > 576 ? kBt709 : kBt601;
}

/// Tools that do not measure the peak write values such as 1 and 65535.
float hdr_peak_nits(double max_cll, double mastering_peak) {
  const auto is_plausible = [](double nits) { return nits >= 100 && nits <= 10000; };
  return static_cast<float>(is_plausible(max_cll)          ? max_cll
                            : is_plausible(mastering_peak) ? mastering_peak
                                                           : 0);
}

int bit_depth_for(const FrameFormat& first, bool lossless) {
  if (is_float(first.samples)) return 10;
  const bool is_grey = layout_of(first.pixels).model == PixelLayout::Model::grey;
  return std::min(depth_of(first), lossless && is_grey ? 12 : 10);
}

Color color_for(const FrameFormat& first, Hdr hdr, int bit_depth) {
  const auto [primaries, transfer, matrix, site, peak_nits, profile] = first.color;
  const PixelLayout& layout = layout_of(first.pixels);
  const Curve curve = curve_of(transfer);
  const bool keeps_hdr = hdr == Hdr::keep || (hdr == Hdr::automatic && bit_depth > 8);
  // Chroma that we subsample is centred, which is what most players that ignore the tag assume.
  if (profile || curve == Curve::linear || (is_hdr(curve) && !keeps_hdr))
    return {kBt709, kBt709, kBt709, false, true};
  if (layout.model == PixelLayout::Model::rgb) {
    return {primaries == kUnspecified ? gamut_of(primaries, curve) : primaries,
            transfer == kUnspecified ? kBt709 : transfer,
            gamut_of(primaries, curve) == kBt2020 ? kBt2020 : kBt709, false, true};
  }
  const bool is_centred = layout.chroma_shift_x == 0 || site == ChromaSite::centre ||
                          first.orientation.transpose || first.alpha != Alpha::ignored;
  return {primaries, transfer, matrix == 0 ? kUnspecified : matrix, first.full_range, is_centred};
}

int target_matrix(const FrameFormat& from, const VideoFormat& to) {
  if (to.color.matrix != kUnspecified) return to.color.matrix;
  if (is_hdr(curve_of(to.color.transfer))) return kBt2020;
  if (!is_yuv(from) && from.color.matrix == kBt601) return kBt601;
  const bool is_left_to_us = from.color.matrix == kUnspecified && !is_yuv(from);
  return is_left_to_us ? kBt709 : presumed_matrix(to.width, to.height);
}

bool needs_color_mapping(const FrameFormat& from, const VideoFormat& to) {
  if (from.alpha != Alpha::ignored || changes_light(from, to)) return true;
  const ColorSpace stream = stream_space(from, to);
  const ColorSpace frame = frame_space(from.color, stream);
  return is_yuv(from) && frame.matrix != stream.matrix &&
         ycbcr_from_rgb(frame.matrix, frame.curve) != ycbcr_from_rgb(stream.matrix, stream.curve);
}

ColorMapping::ColorMapping(const FrameFormat& from, const VideoFormat& to) : framing_(from, to) {
  const bool maps_light = changes_light(from, to);
  job_ = {.columns = framing_.x.size,
          .rows = framing_.y.size,
          .coding = coding_of(from),
          .transposes = from.orientation.transpose,
          .across = chroma_taps(framing_.x),
          .down = chroma_taps(framing_.y),
          .dithers = maps_light || depth_of(from) > 8};
  // Graphics over a background keep their chroma for the sharper filter of the next step.
  job_.subsamples = maps_light || job_.across.shift + job_.down.shift > 0;
  job_.is_last =
      job_.subsamples && to.color.centred_chroma && framing_.keeps_pixels() && to.bit_depth == 8 && !to.grey;
  result_ = {.pixels = job_.subsamples ? PixelFormat::i420 : PixelFormat::i444,
             .width = job_.columns,
             .height = job_.rows,
             .samples = SampleType::uint16,
             .color = {.chroma_site = ChromaSite::centre},
             .sample_aspect = framing_.sample_aspect,
             .fit = from.fit};
  plan_light(from, to);
  plan_codes(from, to);
}

void ColorMapping::plan_light(const FrameFormat& from, const VideoFormat& to) {
  const ColorSpace stream = stream_space(from, to);
  const ColorSpace frame = frame_space(from.color, stream);
  const auto& profile = from.color.profile;
  const LightCurves curves{frame.curve, stream.curve, from.color.peak_nits,
                           profile ? std::optional<double>(profile->gamma) : std::nullopt, to.bit_depth > 8};
  if (changes_light(from, to)) tables_ = curves.tables();
  const auto background = [&](std::uint8_t code) {
    return tables_.empty() ? curves.signal_of_sdr(code / 255.0) : curves.light_of_sdr(code / 255.0);
  };
  const auto [red, green, blue] = from.background;
  const Matrix3 xyz = xyz_from_rgb(stream.primaries);
  PixelMap& map = job_.map;
  map.is_linear = frame.curve == Curve::linear;
  const double top = curves.top_of_range();
  map.to_gamut = narrowed(xyz.inverse() * xyz_from_frame(from, frame) * Matrix3::diagonal({top, top, top}));
  // XYZ's own weights are 0 but for rounding, and none may be negative.
  map.luminance = narrowed(Vector3{std::abs(xyz.rows[1][0]), xyz.rows[1][1], std::abs(xyz.rows[1][2])});
  map.alpha_unit = 1.0F / static_cast<float>(job_.coding.mask);
  map.is_premultiplied = from.alpha == Alpha::premultiplied;
  map.background = narrowed(Vector3{background(red), background(green), background(blue)});
}

void ColorMapping::plan_codes(const FrameFormat& from, const VideoFormat& to) {
  const ColorSpace stream = stream_space(from, to);
  const ColorSpace frame = frame_space(from.color, stream);
  const PixelLayout::Model model = layout_of(from.pixels).model;
  const bool is_full = from.full_range || model == PixelLayout::Model::rgb;
  const CodeRange first(false, is_full, depth_of(from));
  const CodeRange others(is_yuv(from), is_full, depth_of(from));
  const double unit = 16;
  // Each component of a grey frame is its luma.
  const Matrix3 from_rgb =
      is_yuv(from) ? ycbcr_from_rgb(frame.matrix, frame.curve) : Matrix3::diagonal({1, 1, 1});
  PixelMap& map = job_.map;
  map.zero = narrowed(Vector3{first.zero, unit * others.zero, unit * others.zero});
  map.to_signal = narrowed(
      (Matrix3::diagonal({first.span, unit * others.span, unit * others.span}) * from_rgb).inverse());

  const auto range = [&](bool chroma) {
    return job_.is_last ? CodeRange(chroma, to.color.full_range, 8) : CodeRange(chroma, false, 16);
  };
  const float scale = job_.is_last ? 1 << kLevelBits : 1;
  map.to_codes = narrowed(
      Matrix3::diagonal({scale * range(false).span, scale * range(true).span, scale * range(true).span}) *
      ycbcr_from_rgb(stream.matrix, stream.curve));
  map.code_zero = narrowed(Vector3{range(false).zero, range(true).zero, range(true).zero}) * scale;
}

ColorJob ColorMapping::job(const Planes& from, const float* tables, const MutablePicture& to) const {
  ColorJob job = job_;
  job.tables = tables_.empty() ? nullptr : tables;
  const auto views = framing_.views(from);
  for (int i = 0; i < 4; ++i)
    job.components[i] = i == kAlphaIndex || views[i].origin != nullptr ? views[i] : views[0];
  for (int i = 0; i < 3; ++i) job.to[i] = {to[i].data, to[i].pitch};
  return job;
}

}  // namespace vpipe
