#pragma once

#include <string>

#include "ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Says, once each, how later frames differ from the first, which set the stream's format.
class Changes {
 public:
  Changes(std::string name, const AVFrame& first, const VideoFormat& format);

  void check(const AVFrame& frame);

 private:
  struct Looks {
    explicit Looks(const AVFrame& frame);

    int width;
    int height;
    double shape;  ///< On a display; 0 is unknown.
    int matrix;
    int transfer;
  };

  std::string name_;
  Looks first_;
  VideoFormat format_;
  bool said_size_ = false;
  bool said_shape_ = false;
  bool said_colours_ = false;
};

}  // namespace vpipe::io
