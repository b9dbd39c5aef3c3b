#pragma once

#include "io/base/ffmpeg.hpp"
#include "io/decode/frame_color.hpp"
#include "io/demux/demuxer.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

/// What a container says of its video.
struct VideoTraits {
  std::string name;  ///< The input's name, for messages.
  AVRational frame_rate;
  AVRational usual_rate;
  AVRational sample_aspect;  ///< The aspect of the first frame's samples.
  Crop crop{};
  AVCodecID codec = AV_CODEC_ID_NONE;
  bool has_junk_alpha = false;  ///< What stands in the place of alpha may be anything.
  bool has_premultiplied_alpha = false;
  float peak_nits = 0;
  /// The compatibility ID of Dolby Vision's base layer. With 0, the layer is wrong without its metadata.
  std::optional<int> dolby_compatibility{};
  HdrMetadata hdr_metadata{};
};

/// What the stream keeps of a video's samples, whatever its size.
struct StreamSamples {
  /// `first` is the first frame, and `described` is its format.
  StreamSamples(const VideoTraits& video, const AVFrame& first, const FrameFormat& described,
                const ReaderOptions& options);

  int bit_depth;
  bool grey;
  Color color;
  HdrMetadata hdr_metadata;
};

/// Returns how a player turns a video that starts with `first`.
[[nodiscard]] Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first);

/// Returns the orientation in the frame's own tag, as a photograph has, or nothing if it has no tag.
[[nodiscard]] std::optional<Orientation> own_orientation(const AVFrame& frame);

/// Returns the traits of a video that starts with `first`.
[[nodiscard]] VideoTraits traits_of(const Demuxer& demuxer, AVFrame& first, const ReaderOptions& options,
                                    AVRational frame_rate, AVRational usual_rate);

/// Crops frames to a region of their upright picture. If their size changes, the region keeps its share.
class RegionCrop {
 public:
  /// Throws `Error` unless the region lies in the `first` frame of the input `name`.
  RegionCrop(const std::string& name, const Region& region, const FrameFormat& first);

  void apply(FrameFormat& frame) const;

 private:
  Size whole_;
  Crop edges_;  ///< Of the upright first frame.
};

/// Returns the format that such a video is converted to.
[[nodiscard]] VideoFormat video_format(const VideoTraits& video, const FrameFormat& first,
                                       const Scaling& scaling, const StreamSamples& samples);

}  // namespace vpipe::io
