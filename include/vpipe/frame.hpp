#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "vpipe/c/export.h"

namespace vpipe {

struct Rational {
  int num = 0;
  int den = 1;
};

/// Code points of ITU-T H.273, which FFmpeg uses too; 2 is "unspecified".
struct Color {
  int primaries = 2;
  int transfer = 2;
  int matrix = 2;
  bool full_range = false;
  /// A chroma sample lies midway between its two columns, as in JPEG, rather than on the left one.
  bool centred_chroma = false;
};

/// The display on which HDR was graded, as SMPTE ST 2086 describes it.
struct MasteringDisplay {
  /// The x and y of red, green, blue and white, in units of 0.00002.
  std::array<std::array<int, 2>, 4> chromaticities{};
  // These are in units of 0.0001 nits.
  std::int64_t max_luminance = 0;
  std::int64_t min_luminance = 0;
};

/// The brightest pixel and the brightest mean of a frame, in nits. 0 is unknown.
struct LightLevels {
  int max_cll = 0;
  int max_fall = 0;
};

/// What all pictures of one stream share. They are planar 4:2:0, which with 8 bits is I420.
struct VideoFormat {
  int width = 0;   ///< Even, and at least 2.
  int height = 0;  ///< Even, and at least 2.
  Rational frame_rate{25, 1};
  Rational sample_aspect{};  ///< Width of a pixel over its height; 0 is unknown.
  Color color{};
  /// The rate between pauses, where `frame_rate` is an average over them; 0 if it is the same. What a CRF
  /// means depends on it.
  Rational usual_rate{};
  /// The seconds in one unit of `Frame::pts`, by which a bitrate is held. With 0, frames count as evenly
  /// spaced at `frame_rate`.
  Rational time_base{};

  // Only HEVC carries these.
  /// 8 or 10, or 12 for lossless `grey`. Above 8, a sample lies in the low bits of a little-endian word
  /// of 16.
  int bit_depth = 8;
  bool grey = false;  ///< The stream is 4:0:0. The chroma planes of its pictures hold the middle value.
  std::optional<MasteringDisplay> mastering_display{};
  std::optional<LightLevels> light_levels{};

  [[nodiscard]] int sample_bytes() const { return bit_depth > 8 ? 2 : 1; }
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

/// Copies between two 8-bit host pictures of `width` x `height` luma samples.
VPIPE_API void copy_picture(const Picture& from, const MutablePicture& to, int width, int height);
/// Copies between two host pictures of a stream, whatever its depth.
VPIPE_API void copy_picture(const Picture& from, const MutablePicture& to, const VideoFormat& format);

/// Where a frame's samples are, which decides when the caller may overwrite them.
enum class Memory {
  host,    ///< Copied before `submit` returns.
  pinned,  ///< Page-locked, and read in place: leave it unchanged until the frame's packet is received.
  device,  ///< Copied on `Frame::cuda_stream`: later work on that stream may overwrite it.
};

/// Samples are 8 bits, or else 10 or 12 in a little-endian word of 16. See `FrameFormat::alpha` for alpha.
enum class PixelFormat {
  i420,  ///< Every format whose name starts with "i" has planes of Y, Cb and Cr.
  i422,
  i444,
  i420_10,  ///< The "_10" and "_12" formats keep a sample in the low bits of its word.
  i422_10,
  i444_10,
  nv12,  ///< A plane of Y, and one of Cb and Cr in turn.
  nv21,  ///< NV12 with Cr first.
  p010,  ///< NV12 in the high bits of 16.
  yuyv,  ///< From here to `abgr`: one plane, with bytes in the order of the name.
  uyvy,
  grey,
  rgb,
  bgr,
  rgba,
  bgra,
  argb,
  abgr,
  rgb_planar,  ///< Planes of R, G and B.
  bgr_planar,
  grey_10,
  grey_12,  ///< Grey of 16 bits is `grey` with `SampleType::uint16`.
};

/// `integer` is what the pixel format says. The others take the place of its 8-bit samples.
/// `uint16` is only for frames, and is scaled to the stream's depth. A lossless stream of more than 8 bits
/// instead takes each value as it is, and refuses one that its depth cannot hold.
enum class SampleType { integer, float16, bfloat16, float32, uint16 };

/// The floating-point values that stand for the 8-bit codes 0 and 255. Others clamp, and NaN is black.
struct ValueRange {
  float low = 0;
  float high = 1;
};

/// What sets a picture upright, in this order. A quarter turn clockwise is `transpose` and `mirror`.
struct Orientation {
  bool transpose = false;
  bool mirror = false;  ///< Left for right.
  bool flip = false;    ///< Top for bottom.

  friend bool operator==(const Orientation& a, const Orientation& b) {
    return a.transpose == b.transpose && a.mirror == b.mirror && a.flip == b.flip;
  }
};

/// Where a subsampled chroma sample lies among its 2x2 pixels.
enum class ChromaSite { unspecified, left, centre, top_left, top, bottom_left, bottom };

/// An RGB space that H.273 has no code for, as an ICC profile describes it.
struct ColorProfile {
  std::array<float, 9> to_bt709{1, 0, 0, 0, 1, 0, 0, 0, 1};  ///< For linear light, row by row.
  float gamma = 0;  ///< Light is the signal to this power; 0 is sRGB's curve.

  friend bool operator==(const ColorProfile& a, const ColorProfile& b) {
    return a.to_bt709 == b.to_bt709 && a.gamma == b.gamma;
  }
};

/// A frame's own colours, by the code points of `Color`. They are converted to the stream's, and HDR is
/// tone-mapped if the stream is not HDR. Whatever is unspecified is the stream's.
struct FrameColor {
  int primaries = 2;
  int transfer = 2;
  int matrix = 2;
  ChromaSite chroma_site = ChromaSite::unspecified;
  /// Of HDR: its MaxCLL, or its mastering display's peak. With 0, it is 1,000. Of linear light in a 10-bit
  /// HDR stream: what the top of its range stands for. With 0, that is SDR's white.
  float peak_nits = 0;
  std::optional<ColorProfile> profile{};  ///< In place of `primaries` and `transfer`.

  friend bool operator==(const FrameColor& a, const FrameColor& b) {
    return std::tie(a.primaries, a.transfer, a.matrix, a.chroma_site, a.peak_nits, a.profile) ==
           std::tie(b.primaries, b.transfer, b.matrix, b.chroma_site, b.peak_nits, b.profile);
  }
};

enum class Alpha { ignored, straight, premultiplied };

/// A colour to lay transparent pictures over. It is white by default.
struct Rgb {
  std::uint8_t red = 255;
  std::uint8_t green = 255;
  std::uint8_t blue = 255;

  friend bool operator==(const Rgb& a, const Rgb& b) {
    return a.red == b.red && a.green == b.green && a.blue == b.blue;
  }
};

/// The pixels to leave out at each edge of a frame as it is stored.
struct Crop {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  friend bool operator==(const Crop& a, const Crop& b) {
    return a.left == b.left && a.top == b.top && a.right == b.right && a.bottom == b.bottom;
  }
};

/// What becomes of a frame that has another shape than its stream's pictures.
enum class Fit {
  contain,  ///< All of it is shown, between black bars.
  cover,    ///< Its middle fills the picture, and the rest is cut off.
  stretch,
};

inline constexpr int kMaxFrameSide = 32767;

/// Describes a frame that is not yet one of its stream's pictures. It is cropped, set upright and scaled to
/// the stream's size; but a side that is one short has its edge repeated. RGB takes the stream's matrix, by
/// default BT.709, or BT.601 if `color.matrix` is 6.
struct FrameFormat {
  PixelFormat pixels = PixelFormat::i420;
  int width = 0;  ///< As stored, from 1 to `kMaxFrameSide`.
  int height = 0;
  bool full_range = false;  ///< RGB always has the full range.
  Orientation orientation{};
  SampleType samples = SampleType::integer;
  ValueRange range{};
  /// The bytes from a sample to the next in its row, as a tensor's channels need. It is for formats with a
  /// plane for each component. Once it is set, it and the pitches may be anything, even negative.
  std::optional<std::ptrdiff_t> sample_step{};

  FrameColor color{};
  /// Unless it is ignored, the frame is laid over `background`. Alpha spans all codes of a sample's type. A
  /// pixel format that has none takes it from `Frame::alpha`.
  Alpha alpha = Alpha::ignored;
  Rgb background{};
  /// The shape of a pixel as it is stored. Once it is set, a frame of another shape than the stream's keeps
  /// it, between black bars.
  Rational sample_aspect{};
  Crop crop{};
  /// Unless it is set, `sample_aspect` chooses between stretching and bars, and a shape within 3% of the
  /// stream's is stretched.
  std::optional<Fit> fit{};

  friend bool operator==(const FrameFormat& a, const FrameFormat& b) {
    return a.pixels == b.pixels && a.width == b.width && a.height == b.height &&
           a.full_range == b.full_range && a.orientation == b.orientation && a.samples == b.samples &&
           a.range.low == b.range.low && a.range.high == b.range.high && a.sample_step == b.sample_step &&
           a.color == b.color && a.alpha == b.alpha && a.background == b.background &&
           a.sample_aspect.num == b.sample_aspect.num && a.sample_aspect.den == b.sample_aspect.den &&
           a.crop == b.crop && a.fit == b.fit;
  }
};

struct Sei;

struct Frame {
  Picture planes{};
  std::int64_t pts = 0;  ///< In any unit; handed back with the frame's packet.
  Memory memory = Memory::host;
  /// The `cudaStream_t` that produces a device frame. If its CUDA context is not the primary one, that
  /// context must be current during `submit`, and must outlive the encoder.
  void* cuda_stream = nullptr;
  /// Describes `planes`, which are then converted where the stages run. Unset, they are a picture of the
  /// stream: planar 4:2:0 of its size and depth. A grey stream reads only the first plane.
  std::optional<FrameFormat> format{};
  std::int64_t duration = 0;  ///< In the unit of `pts`, and handed back with it; 0 is unknown.
  /// When it was taken, in microseconds of `std::chrono::steady_clock`; handed back in its `FrameStats`.
  std::optional<std::int64_t> capture_us{};
  Plane alpha{};  ///< See `FrameFormat::alpha`.
  /// Messages that came with it, such as closed captions. They go in its packet, before `Directions::sei`.
  const Sei* sei = nullptr;
  std::size_t sei_count = 0;
  /// A time to draw in the picture's top left corner, up to the first NUL. It may hold digits, spaces and the
  /// signs `-`, `+`, `:` and `.`.
  std::array<char, 32> stamp{};
};

}  // namespace vpipe
