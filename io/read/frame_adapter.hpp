#pragma once

#include <tuple>

#include "ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Describes decoded frames for the conversion stage. A pixel format that the stage lacks goes through
/// swscale first, at its own size and range.
class FrameAdapter {
 public:
  /// Valid as long as `frame` is, and until the next call.
  Frame adapt(const AVFrame& frame, Orientation orientation);

 private:
  const AVFrame& to_common_format(const AVFrame& frame);
  void open_scaler(const AVFrame& frame);

  std::tuple<int, int, int, bool> scaler_source_{};
  Owned<SwsContext> scaler_;
  Owned<AVFrame> common_ = own(av_frame_alloc());
};

}  // namespace vpipe::io
