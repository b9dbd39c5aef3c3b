// GStreamer's raw video, as vpipe describes it.

#pragma once

#include "bindings/gstreamer/gstreamer.hpp"
#include "bindings/gstreamer/options.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::gst {

/// Returns all that the sink pad takes.
[[nodiscard]] Owned<GstCaps> raw_caps();

/// Returns the format of the buffers under these caps.
[[nodiscard]] FrameFormat frame_format_for(const GstVideoCodecState& input, const Options& options);

/// Returns the format of the stream that such frames become. Its times are in nanoseconds.
[[nodiscard]] VideoFormat stream_format_for(const GstVideoCodecState& input, const FrameFormat& frames,
                                            Hdr hdr, int bit_depth);

/// Gives `info` the size and colours of that stream.
void describe_stream(const VideoFormat& format, GstVideoInfo& info);

/// A buffer's pixels, laid out as its `GstVideoMeta` says. Throws `Error` if they cannot be read.
class MappedFrame {
 public:
  MappedFrame(const GstVideoInfo& info, GstBuffer* buffer);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame() { gst_video_frame_unmap(&mapped_); }

  [[nodiscard]] Frame frame(const FrameFormat& format, std::int64_t pts) const;

 private:
  GstVideoFrame mapped_{};
};

}  // namespace vpipe::gst
