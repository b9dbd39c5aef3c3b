// FFmpeg's frames in device memory.
#pragma once

#include <cstddef>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Returns FFmpeg's view of a CUDA device's primary context, with a CUDA stream of its own. FFmpeg's own way
/// to open one would set the context's flags, and run on the default stream.
[[nodiscard]] Owned<AVBufferRef> open_cuda_device(int gpu);

[[nodiscard]] inline bool is_on_device(const AVFrame& frame) {
  return frame.format == AV_PIX_FMT_CUDA;
}

/// Returns how a frame's samples are laid out, wherever they are.
[[nodiscard]] AVPixelFormat sample_format(const AVFrame& frame);

/// Returns the CUDA stream that writes a device frame, and that will overwrite it once it is released.
[[nodiscard]] void* cuda_stream_of(const AVFrame& frame);

/// Replaces a decoder's NV12 or P010 frames with copies, since it has only a few surfaces.
class FrameCopier {
 public:
  void copy_to_host(AVFrame& frame);
  void copy_on_device(AVFrame& frame);

 private:
  void finish_copy(AVFrame& frame);

  Owned<AVFrame> copy_ = own(av_frame_alloc());
  Owned<AVBufferPool> pool_;
  std::size_t frame_bytes_ = 0;
};

}  // namespace vpipe::io
