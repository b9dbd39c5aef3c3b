#pragma once

#include <array>

#include "src/image/pixel_layout.hpp"

namespace vpipe {

/// Which part of a frame is shown, which way up, and where in a stream's picture.
class Framing {
 public:
  /// One direction of the upright picture, in pixels.
  struct Axis {
    int size;  ///< Of the cropped frame.
    int chroma_shift;
    int chroma_samples;
    double site;  ///< How far the first chroma sample lies past the first pixel (Figure E-1), from -1 to 1.
    double to_site;  ///< The `site` of the stream's pictures.
    int to_size;     ///< The size that it is scaled to. This and `to_start` are even.
    int to_start;    ///< The width of the bar before it.
    int cut_off;     ///< The scaled pixels that overhang the picture, on both sides together.

    /// A side that is one short has its edge repeated instead.
    [[nodiscard]] bool resizes() const { return size + size % 2 != to_size || cut_off > 0; }
    [[nodiscard]] bool moves_chroma() const { return chroma_shift == 0 || site != to_site; }
  };

  Framing(const FrameFormat& from, const VideoFormat& to);

  /// Whether the upright frame fills the picture without being scaled.
  [[nodiscard]] bool keeps_pixels() const { return !has_bars && !x.resizes() && !y.resizes(); }

  /// Of the upright frame. A component that it lacks has no origin.
  [[nodiscard]] std::array<ComponentView, 4> views(const Planes& planes) const;

  Axis x;
  Axis y;
  Rational sample_aspect;  ///< Of the upright frame.
  bool has_bars = false;

 private:
  void keep_shape(const VideoFormat& to, std::optional<Fit> fit);

  FrameFormat from_;
};

}  // namespace vpipe
