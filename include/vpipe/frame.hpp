#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace vpipe {

struct Rational {
  int num = 0;
  int den = 1;
};

/// Code points of ITU-T H.273, which FFmpeg uses too; 2 is "unspecified". They are only written to the
/// stream.
struct Color {
  int primaries = 2;
  int transfer = 2;
  int matrix = 2;
  bool full_range = false;
};

/// What all frames of one stream share. Pictures are 8-bit planar 4:2:0 (I420).
struct VideoFormat {
  int width = 0;   ///< Even, and at least 2.
  int height = 0;  ///< Even, and at least 2.
  Rational frame_rate{25, 1};
  Rational sample_aspect{};  ///< Width of a pixel over its height; 0 is unknown.
  Color color{};
};

/// Rows of samples, `pitch` bytes apart. A plane owns nothing.
template <class Byte>
struct BasicPlane {
  Byte* data = nullptr;
  std::ptrdiff_t pitch = 0;

  [[nodiscard]] Byte* row(int y) const { return data + y * pitch; }
};

using Plane = BasicPlane<const std::uint8_t>;
using MutablePlane = BasicPlane<std::uint8_t>;

/// Y, then Cb and Cr at half the width and height.
using Picture = std::array<Plane, 3>;
using MutablePicture = std::array<MutablePlane, 3>;

[[nodiscard]] inline Picture as_picture(const MutablePicture& p) {
  return {{{p[0].data, p[0].pitch}, {p[1].data, p[1].pitch}, {p[2].data, p[2].pitch}}};
}

/// Copies between two host pictures of `width` x `height` luma samples.
void copy_picture(const Picture& from, const MutablePicture& to, int width, int height);

/// Where a frame's samples are, which decides when the caller may overwrite them.
enum class Memory {
  host,    ///< Copied before `submit` returns.
  pinned,  ///< Page-locked, and read in place: leave it unchanged until the frame's packet is received.
  device,  ///< Copied on `Frame::cuda_stream`: later work on that stream may overwrite it.
};

struct Frame {
  Picture planes{};
  std::int64_t pts = 0;  ///< In any unit; handed back with the frame's packet.
  Memory memory = Memory::host;
  void* cuda_stream = nullptr;  ///< The `cudaStream_t` that produces a device frame.
};

}  // namespace vpipe
