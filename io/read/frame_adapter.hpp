#pragma once

#include <tuple>

#include "io/base/ffmpeg.hpp"
#include "io/decode/frame_color.hpp"
#include "io/read/video_format.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// Describes a video's decoded frames for the conversion stage. A pixel format that the stage lacks goes
/// through swscale first, at its own size and range.
class FrameAdapter {
 public:
  /// Throws `Error` if no stream can be made of such frames.
  FrameAdapter(const VideoTraits& video, const AVFrame& first, Orientation orientation,
               const ReaderOptions& options);

  /// Returns the format of the stream that the frames become.
  [[nodiscard]] const VideoFormat& format() const { return format_; }
  /// Returns the format of another stream that the same frames may become.
  [[nodiscard]] VideoFormat format_for(const Scaling& scaling) const {
    return video_format(video_, first_, scaling, samples_);
  }

  /// The result is valid as long as `frame` is, and until the next call.
  Frame adapt(const AVFrame& frame, Orientation orientation);

 private:
  FrameFormat describe_first(const AVFrame& first, Orientation orientation,
                             const std::optional<Region>& region);
  FrameFormat describe(const AVFrame& frame, Orientation orientation);
  [[nodiscard]] Rational sample_aspect_of(const AVFrame& frame) const;
  [[nodiscard]] bool has_first_size(const AVFrame& frame) const;
  const AVFrame& to_common_format(const AVFrame& frame);
  void open_scaler(const AVFrame& frame);

  VideoTraits video_;
  std::optional<Rgb> background_;  ///< Empty if alpha is ignored.
  Size first_size_;
  AVRational first_aspect_;
  FrameColors colors_;
  std::optional<Fit> fit_;
  bool may_be_deep_;
  bool is_lossless_;
  std::optional<RegionCrop> crop_;
  FrameFormat first_;
  StreamSamples samples_;
  VideoFormat format_;

  std::tuple<int, int, int, bool> scaler_source_{};
  Owned<SwsContext> scaler_;
  Owned<AVFrame> common_ = own(av_frame_alloc());
};

}  // namespace vpipe::io
