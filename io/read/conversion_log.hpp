#pragma once

#include <set>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "io/read/video_format.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// Logs what is changed in a video's pictures or left out of them. Each kind of change is logged once, at
/// whichever frame brings it.
class ConversionLog {
 public:
  /// `format` is that of the output, which was chosen from the frame `first`.
  ConversionLog(const VideoTraits& video, const AVFrame& first, const VideoFormat& format,
                const ReaderOptions& options);

  void check(const AVFrame& frame);

 private:
  struct Appearance {
    explicit Appearance(const AVFrame& frame);

    int width;
    int height;
    double shape;  ///< The display aspect ratio.
    int matrix;
    int transfer;
  };

  void check_against_first(const AVFrame& frame);
  void check_depth(const AVFrame& frame);
  void check_samples(const AVFrame& frame);
  void check_metadata(const AVFrame& frame);

  /// Logs what `text` returns, unless `topic` has had its line.
  template <class Text>
  void note(std::string_view topic, Text text);

  std::string name_;
  Appearance first_;
  VideoFormat format_;
  AVCodecID codec_;
  bool ignores_alpha_;
  bool is_lossless_;
  std::set<std::string_view> said_;
};

}  // namespace vpipe::io
