#pragma once

#include "io/ffmpeg.hpp"

namespace vpipe::io {

/// What an AVIF or a HEIF says of its picture, and FFmpeg does not pass on, or not in every version. Each has
/// a fixed signature among the file's first boxes.
struct HeifMarks {
  /// All are false for another kind of file. Call it before any packet is read, while a pipe's start is at
  /// hand.
  explicit HeifMarks(AVFormatContext& input);

  bool has_alpha = false;  ///< Depth and gain maps are second videos too, so only this tells.
  bool is_premultiplied = false;
  bool is_turned = false;
};

}  // namespace vpipe::io
