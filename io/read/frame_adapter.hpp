#pragma once

#include "ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Brings decoded frames of any pixel format, range and size to one 8-bit 4:2:0 format.
class Converter {
 public:
  /// Frames are scaled to `width` x `height`, then padded to an even size.
  Converter(int width, int height, Color color);

  void convert(const AVFrame& frame, const MutablePicture& to);

 private:
  struct Layout {
    int width = 0;
    int height = 0;
    int pixel_format = AV_PIX_FMT_NONE;
    bool full_range = false;

    bool operator==(const Layout&) const = default;
  };

  void adapt_to(const Layout& source);
  void open_scaler();
  void copy_padded(const Picture& from, const MutablePicture& to) const;

  Layout target_;
  int matrix_;
  Layout source_;
  Owned<SwsContext> scaler_;  ///< Null while the source needs only copying.
  Owned<AVFrame> scaled_;  ///< swscale writes past the ends of rows, so it cannot fill the caller's picture.
  bool said_size_changes_ = false;
};

}  // namespace vpipe::io
