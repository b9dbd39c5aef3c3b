#pragma once

// Where each pixel format keeps its samples.

#include <array>
#include <cstddef>
#include <span>

#include "src/image/conversion_job.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

inline constexpr int kAlphaIndex = 3;  ///< As a component, and as a plane.

constexpr bool is_chroma(int component) {
  return component == 1 || component == 2;
}

/// A frame's planes, and then its plane of alpha.
using Planes = std::array<Plane, 4>;
using MutablePlanes = std::array<MutablePlane, 4>;

inline Planes planes_of(const Frame& frame) {
  return {frame.planes[0], frame.planes[1], frame.planes[2], frame.alpha};
}

Planes as_planes(const MutablePlanes& planes);

struct PixelLayout {
  enum class Model { grey, yuv, rgb };

  /// In bytes: a row's first sample is `offset` into it, and the others follow `step` apart.
  struct Component {
    int plane;
    int offset;
    int step;
  };

  Model model;
  std::array<Component, 3> components;  ///< Y, Cb and Cr, or R, G and B.
  int chroma_shift_x = 0;
  int chroma_shift_y = 0;
  int depth = 8;
  int shift = 0;          ///< The unused low bits of a 16-bit sample.
  int alpha_offset = -1;  ///< In a packed pixel; otherwise alpha has a plane of its own.

  [[nodiscard]] int bytes() const { return (depth + 7) / 8; }
  [[nodiscard]] Component component(int index) const {
    if (index != kAlphaIndex) return components[index];
    return alpha_offset < 0 ? Component{kAlphaIndex, 0, bytes()} : Component{0, alpha_offset, 4};
  }
  [[nodiscard]] int columns(int component, int width) const {
    return !is_chroma(component) ? width : (width + chroma_shift_x) >> chroma_shift_x;
  }
  [[nodiscard]] int rows(int component, int height) const {
    return !is_chroma(component) ? height : (height + chroma_shift_y) >> chroma_shift_y;
  }
};

const PixelLayout& layout_of(PixelFormat format);

/// The components that a conversion reads.
std::span<const int> components_in(const FrameFormat& format);

/// The format must have integer samples.
int depth_of(const FrameFormat& format);
SampleCoding coding_of(const FrameFormat& format);

inline bool is_float(SampleType samples) {
  return samples != SampleType::integer && samples != SampleType::uint16;
}

/// How many bytes take the place of one in a `PixelLayout`.
int sample_scale(SampleType samples);

/// Where a frame of `format` at `planes` keeps a component.
ComponentView component_of(const Planes& planes, const FrameFormat& format, int component);

/// The part of a plane that holds samples. Both are 0 for a plane that the format lacks.
struct PlaneShape {
  int row_bytes = 0;
  int rows = 0;
};

std::array<PlaneShape, 4> shapes_of(const FrameFormat& format);

// A frame's planes in one allocation, each row on a boundary of 64 bytes.
std::size_t packed_bytes(const FrameFormat& format);
MutablePlanes packed_planes(std::uint8_t* data, const FrameFormat& format);

/// The format of a frame that states none.
FrameFormat plain_format(const VideoFormat& video);

/// The lowest and the highest byte of a component.
std::array<const std::uint8_t*, 2> extent_of(const Planes& planes, const FrameFormat& format, int component);

}  // namespace vpipe
