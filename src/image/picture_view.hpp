#pragma once

#include "src/image/image.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// A `Yuv` or a `DeepYuv`, as its stream's depth has it.
struct AnyYuv {
  void* data = nullptr;
  int width = 0;  ///< Of the luma, as it is laid out.
  int height = 0;
  int bit_depth = kBitDepth;

  constexpr AnyYuv() = default;
  constexpr AnyYuv(void* samples, const Geometry& size, int depth)
      : data(samples), width(size.coded_width()), height(size.coded_height()), bit_depth(depth) {}
  constexpr AnyYuv(const Yuv& yuv) : data(yuv.luma.data), width(yuv.luma.width), height(yuv.luma.height) {}

  [[nodiscard]] constexpr int extra_bits() const { return bit_depth - kBitDepth; }
  [[nodiscard]] constexpr bool is_deep() const { return bit_depth > kBitDepth; }

  template <class T>
  [[nodiscard]] constexpr bool holds() const {
    return is_deep() == (sizeof(T) > sizeof(Sample));
  }

  /// It must hold samples of that type.
  template <class T>
  [[nodiscard]] constexpr BasicYuv<T> as() const {
    BasicYuv<T> yuv;
    yuv.luma = {static_cast<T*>(data), width, height};
    return yuv;
  }
};

/// The size of one of a stream's pictures, padded to whole macroblocks.
inline std::size_t picture_bytes(const VideoFormat& format) {
  return Geometry(format.width, format.height).picture_samples() * format.sample_bytes();
}

/// The public view of an internal picture.
inline MutablePicture view_of(AnyYuv picture) {
  if (picture.is_deep()) picture.width *= sizeof(DeepSample);
  const Yuv bytes = picture.as<Sample>();
  MutablePicture view;
  for (int i = 0; i < 3; ++i) view[i] = {bytes.plane(i).data, bytes.plane(i).width};
  return view;
}

inline Picture read_only(const AnyYuv& picture) {
  return as_picture(view_of(picture));
}

}  // namespace vpipe
