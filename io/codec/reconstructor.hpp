#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Decodes an encoder's own packets, since few libavcodec encoders hand out their reconstruction.
class Reconstructor {
 public:
  Reconstructor(const VideoFormat& format, Standard codec);

  /// Takes the next packet in coding order, or null after the last.
  void send(const AVPacket* packet);

  /// Returns the picture of the packet that had this `pts`, or null while the decoder holds it back.
  [[nodiscard]] Owned<AVFrame> take(std::int64_t pts);

  /// Returns the planes of a picture from `take`. A grey one gets chroma of the middle value.
  [[nodiscard]] Picture planes_of(const AVFrame& picture) const;

 private:
  Owned<AVCodecContext> context_;
  std::map<std::int64_t, Owned<AVFrame>> pictures_;
  std::vector<std::uint16_t> neutral_chroma_;  ///< One plane of it, if the stream is grey.
  std::ptrdiff_t neutral_pitch_;
};

/// Returns the mean QP of the macroblocks of a picture from a `Reconstructor`, if the decoder tells it.
std::optional<int> mean_qp(const AVFrame& picture);

}  // namespace vpipe::io
