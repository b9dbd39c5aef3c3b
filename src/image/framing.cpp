#include "src/image/framing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpipe {
namespace {

/// A shape this near the stream's is stretched: 704 and 720 columns of one broadcast differ by 2.3%.
constexpr double kUnseenStretch = 0.03;

std::pair<double, double> sites_of(ChromaSite site) {
  using enum ChromaSite;
  return {site == centre || site == top || site == bottom ? 0.5 : 0, site == top || site == top_left ? 0
                                                                     : site == bottom || site == bottom_left
                                                                         ? 1
                                                                         : 0.5};
}

Framing::Axis stored_axis(int whole, int before, int after, int shift, double site) {
  Framing::Axis axis{};
  axis.size = whole - before - after;
  axis.chroma_shift = shift;
  axis.chroma_samples = ((whole - after - 1) >> shift) - (before >> shift) + 1;
  axis.site = shift * (site - before % 2);
  return axis;
}

void reverse(Framing::Axis& axis) {
  axis.site = axis.size - 1 - (axis.site + ((axis.chroma_samples - 1) << axis.chroma_shift));
}

}  // namespace

Framing::Framing(const FrameFormat& from, const VideoFormat& to)
    : sample_aspect(from.sample_aspect), from_(from) {
  const PixelLayout& layout = layout_of(from.pixels);
  const ChromaSite to_site = to.color.centred_chroma ? ChromaSite::centre : ChromaSite::left;
  const ChromaSite site =
      from.color.chroma_site == ChromaSite::unspecified ? to_site : from.color.chroma_site;
  x = stored_axis(from.width, from.crop.left, from.crop.right, layout.chroma_shift_x, sites_of(site).first);
  y = stored_axis(from.height, from.crop.top, from.crop.bottom, layout.chroma_shift_y, sites_of(site).second);
  if (from.orientation.transpose) {
    std::swap(x, y);
    if (sample_aspect.num > 0) std::swap(sample_aspect.num, sample_aspect.den);
  }
  if (from.orientation.mirror) reverse(x);
  if (from.orientation.flip) reverse(y);
  std::tie(x.to_site, y.to_site) = sites_of(to_site);
  x.to_size = to.width;
  y.to_size = to.height;
  if (from.fit ? from.fit != Fit::stretch : sample_aspect.num > 0) keep_shape(to, from.fit);
}

void Framing::keep_shape(const VideoFormat& to, std::optional<Fit> fit) {
  const auto ratio = [](Rational aspect) { return aspect.num > 0 ? 1.0 * aspect.num / aspect.den : 1; };
  const double shape = x.size * ratio(sample_aspect) / (y.size * ratio(to.sample_aspect));
  const double width = to.height * shape;
  const double height = to.width / shape;
  if (fit == Fit::cover) {
    constexpr double kLongest = 1e8;
    Axis& longer = width > to.width ? x : y;
    longer.cut_off = std::lround(std::min(width > to.width ? width : height, kLongest)) - longer.to_size;
    return;
  }
  // The stream's size may have been rounded to an even one.
  const auto is_near = [&](double side, int whole) {
    return std::abs(side - whole) <= (fit ? 1 : std::max(2.0, kUnseenStretch * whole));
  };
  has_bars = !is_near(width, to.width) && !is_near(height, to.height);
  if (!has_bars) return;
  Axis& shorter = width < to.width ? x : y;
  const int whole = shorter.to_size;
  shorter.to_size = 2 * std::max(static_cast<int>(std::lround((width < to.width ? width : height) / 2)), 1);
  shorter.to_start = (whole - shorter.to_size) / 4 * 2;
}

std::array<ComponentView, 4> Framing::views(const Planes& planes) const {
  const PixelLayout& layout = layout_of(from_.pixels);
  std::array<ComponentView, 4> views{};
  for (const int i : components_in(from_)) {
    const int shift = is_chroma(i) ? 1 : 0;
    ComponentView& view = views[i] = component_of(planes, from_, i);
    view.origin += (from_.crop.left >> shift * layout.chroma_shift_x) * view.x_step +
                   (from_.crop.top >> shift * layout.chroma_shift_y) * view.y_step;
    const auto walk_back = [&](std::ptrdiff_t& step, const Axis& axis) {
      view.origin += ((is_chroma(i) ? axis.chroma_samples : axis.size) - 1) * step;
      step = -step;
    };
    if (from_.orientation.transpose) std::swap(view.x_step, view.y_step);
    if (from_.orientation.mirror) walk_back(view.x_step, x);
    if (from_.orientation.flip) walk_back(view.y_step, y);
  }
  return views;
}

}  // namespace vpipe
