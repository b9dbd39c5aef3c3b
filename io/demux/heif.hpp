#pragma once

#include <deque>
#include <memory>
#include <string>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Holds what an AVIF or a HEIF says of its picture, and FFmpeg does not pass on, or not in every version.
/// Each has a fixed signature among the file's first boxes.
struct HeifMarks {
  /// All members are false for another kind of file. Call it before any packet is read, while a pipe's start
  /// is at hand.
  explicit HeifMarks(AVFormatContext& input);

  bool has_alpha = false;  ///< Depth and gain maps are second videos too, so only this tells.
  bool is_premultiplied = false;
  bool is_turned = false;
};

/// AVIF and HEIF keep alpha as a second video, which FFmpeg does not pair with the colours. This gives each
/// packet of colour its alpha as side data, where Matroska has that of VP9.
class AlphaTrack {
 public:
  /// Finds the alpha track of a file that has one. Returns null, with a warning, if `video` is not one of
  /// such a pair.
  [[nodiscard]] static std::unique_ptr<AlphaTrack> find(AVFormatContext& input, AVStream& video,
                                                        const std::string& name);

  AlphaTrack(AVFormatContext& input, AVStream& colour, AVStream& alpha)
      : input_(input), colour_(colour), alpha_(alpha) {}

  [[nodiscard]] AVStream& colour() const { return colour_; }
  [[nodiscard]] AVStream& alpha() const { return alpha_; }

  /// Call this in place of `av_read_frame`.
  int read(AVPacket& packet);

 private:
  AVFormatContext& input_;
  AVStream& colour_;
  AVStream& alpha_;
  std::deque<Owned<AVPacket>> colours_;
  std::deque<Owned<AVPacket>> alphas_;
};

}  // namespace vpipe::io
