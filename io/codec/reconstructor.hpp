#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Decodes an encoder's own packets, since few libavcodec encoders hand out their reconstruction.
class Reconstructor {
 public:
  Reconstructor();

  /// Takes the next packet in coding order, or null after the last.
  void send(const AVPacket* packet);

  /// Returns the picture of the packet that had this `pts`, or null while the decoder holds it back.
  [[nodiscard]] Owned<AVFrame> take(std::int64_t pts);

 private:
  Owned<AVCodecContext> context_;
  std::map<std::int64_t, Owned<AVFrame>> pictures_;
};

/// Returns the mean QP of the macroblocks of a picture from a `Reconstructor`.
std::optional<int> mean_qp(const AVFrame& picture);

}  // namespace vpipe::io
