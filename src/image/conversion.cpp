#include "src/image/conversion.hpp"

#include <algorithm>
#include <cmath>

#include "src/image/colorimetry.hpp"
#include "src/image/lanczos.hpp"
#include "src/image/pixel_layout.hpp"

namespace vpipe {
namespace {

using Model = PixelLayout::Model;

PlaneConversion plan_levels(int plane, const FrameFormat& from, const VideoFormat& to) {
  const double one = 1 << (kLevelBits + kWeightBits + 8 - to.bit_depth);
  const PixelLayout& layout = layout_of(from.pixels);
  const bool rgb = layout.model == Model::rgb;
  const CodeRange in(plane != 0 && !rgb, from.full_range || rgb, depth_of(from));
  const CodeRange out(plane != 0, to.color.full_range, to.bit_depth);
  const Vector3 shares =
      rgb ? ycbcr_from_rgb(target_matrix(from, to), curve_of(to.color.transfer)).rows[plane]
          : Vector3{1, 0, 0};

  const bool is_blank = plane != 0 && (to.grey || layout.model == Model::grey);
  PlaneConversion result{.first = rgb ? 0 : plane,
                         .count = is_blank ? 0
                                  : rgb    ? 3
                                           : 1,
                         .black = static_cast<int>(out.zero)};
  result.bias = static_cast<int>(out.zero * one);
  // The running sum is rounded, so that grey has no chroma at all.
  double share = 0;
  for (int i = 0, sum = 0; i < result.count; sum += result.gains[i++]) {
    share += shares[i];
    result.gains[i] = static_cast<int>(std::lround(one * share * out.span / in.span)) - sum;
    result.bias -= result.gains[i] * static_cast<int>(in.zero);
  }
  return result;
}

/// Colours are mapped in pairs of rows. A packed row always has room for a last pair of columns.
FrameFormat with_even_height(FrameFormat format) {
  format.height += format.height % 2;
  return format;
}

/// The result does not point to its records yet. It has no taps if the plane needs no filter along this axis.
AxisFilter append_filter(const Framing::Axis& axis, bool chroma, std::vector<std::int16_t>& records) {
  if (!axis.resizes() && !(chroma && axis.moves_chroma())) return {};
  const int to_shift = chroma ? 1 : 0;
  const int from_step = chroma ? 1 << axis.chroma_shift : 1;
  const double ratio = axis.resizes() ? static_cast<double>(axis.size) / (axis.to_size + axis.cut_off) : 1;
  const int skipped = (axis.cut_off + 1) / 4 * 2;  // It is even, as in FFmpeg's crop.
  const double first_pixel = (skipped + to_shift * axis.to_site + 0.5) * ratio - 0.5;
  const Resampling resampling{.inputs = chroma ? axis.chroma_samples : axis.size,
                              .outputs = axis.to_size >> to_shift,
                              .start = (first_pixel - to_shift * axis.site) / from_step,
                              .step = ratio * (1 << to_shift) / from_step};
  // A third lobe keeps a resized picture sharper. On chroma alone it would only ring round coloured text.
  return {.taps = append_lanczos_filter(resampling, axis.resizes() ? 3 : 2, records),
          .step_q8 = static_cast<int>(std::lround(256 * resampling.step)) + 1};
}

}  // namespace

bool needs_no_conversion(const FrameFormat& from, const VideoFormat& to) {
  FrameFormat samples = from;
  samples.color = {};
  samples.sample_aspect = {};
  samples.background = {};
  samples.fit.reset();
  if (to.grey || samples != plain_format(to) || needs_color_mapping(from, to)) return false;
  const Framing framing(from, to);
  return framing.keeps_pixels() && !framing.x.moves_chroma() && !framing.y.moves_chroma();
}

Conversion::Conversion(const FrameFormat& from, const VideoFormat& to)
    : from_(from),
      mapping_(needs_color_mapping(from, to) ? std::optional(ColorMapping(from, to)) : std::nullopt),
      mapped_(mapping_ ? mapping_->result() : from),
      framing_(mapped_, to) {
  if (mapping_ && mapping_->is_last()) return;
  for (int i = 0; i < 3; ++i) {
    planes_[i] = plan_levels(i, mapped_, to);
    plan_filters(i, to);
  }
}

void Conversion::plan_filters(int index, const VideoFormat& to) {
  const Framing::Axis& x = framing_.x;
  const Framing::Axis& y = framing_.y;
  const int shift = index == 0 ? 0 : 1;
  PlaneConversion& plane = planes_[index];
  plane.width = x.to_size >> shift;
  plane.height = y.to_size >> shift;
  plane.left = x.to_start >> shift;
  plane.top = y.to_start >> shift;
  plane.whole_width = to.width >> shift;
  plane.whole_height = to.height >> shift;
  if (plane.count > 0) {
    vertical_at_[index] = records_.size();
    plane.vertical = append_filter(y, index > 0, records_);
    horizontal_at_[index] = records_.size();
    plane.horizontal = append_filter(x, index > 0, records_);
  }
  plane.columns = index == 0 ? x.size : x.chroma_samples;
  plane.rows = index == 0 ? y.size : y.chroma_samples;
  if (plane.horizontal.taps == 0) plane.columns = std::min(plane.columns, plane.width);
}

std::span<const float> Conversion::tables() const {
  return mapping_ ? mapping_->tables() : std::span<const float>();
}

std::size_t Conversion::scratch_bytes() const {
  return mapping_ && !mapping_->is_last() ? packed_bytes(with_even_height(mapped_)) : 0;
}

Conversion::Jobs Conversion::jobs(const Planes& from, const Workspace& workspace,
                                  const MutablePicture& to) const {
  if (mapping_ && mapping_->is_last()) return {mapping_->job(from, workspace.tables, to), {}};
  Jobs jobs{.colors = {}, .planes = {.coding = coding_of(mapped_), .dithers = depth_of(mapped_) > 8}};
  Planes source = from;
  if (mapping_) {
    const MutablePlanes mapped = packed_planes(workspace.scratch, with_even_height(mapped_));
    jobs.colors = mapping_->job(from, workspace.tables, {mapped[0], mapped[1], mapped[2]});
    jobs.planes.dithers = mapping_->dithers();
    source = as_planes(mapped);
  }
  const auto views = framing_.views(source);
  for (int i = 0; i < 3; ++i) {
    jobs.planes.components[i] = views[i];
    PlaneConversion& plane = jobs.planes.planes[i] = planes_[i];
    if (plane.vertical.taps != 0) plane.vertical.records = workspace.records + vertical_at_[i];
    if (plane.horizontal.taps != 0) plane.horizontal.records = workspace.records + horizontal_at_[i];
  }
  return jobs;
}

}  // namespace vpipe
