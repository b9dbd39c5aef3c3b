#include "io/decode/cuda_frames.hpp"

#include <utility>

#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"

// This is all that FFmpeg's header takes from cuda.h, which it leaves out if CUDA_VERSION is defined.
#define CUDA_VERSION 0
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
extern "C" {
#include <libavutil/hwcontext_cuda.h>
}

namespace vpipe::io {
namespace {

constexpr std::string_view kCopyFailure = "cannot copy a frame from NVDEC";

const AVHWFramesContext& frames_context(const AVFrame& frame) {
  return *reinterpret_cast<const AVHWFramesContext*>(frame.hw_frames_ctx->data);
}

/// Cuts a pool's buffers from larger allocations, since each allocation holds up every other CUDA call.
struct Slabs {
  using Slab = std::shared_ptr<std::uint8_t>;
  static constexpr std::size_t kFrames = 16;

  Owned<AVBufferRef> device;
  Slab slab{};
  std::size_t used = kFrames;

  AVBufferRef* take(std::size_t bytes) noexcept try {
    if (used == kFrames) {
      void* stream = reinterpret_cast<AVHWDeviceContext*>(device->data)->user_opaque;
      slab = static_cast<DeviceStream*>(stream)->allocate(kFrames * bytes);
      used = 0;
    }
    const auto release = [](void* share, std::uint8_t* /*data*/) { delete static_cast<Slab*>(share); };
    return av_buffer_create(slab.get() + used++ * bytes, bytes, release, new Slab(slab), 0);
  } catch (const std::exception&) {
    return nullptr;
  }
};

Owned<AVBufferPool> make_pool(const AVFrame& frame, std::size_t bytes) {
  return own(av_buffer_pool_init2(
      bytes, new Slabs{own(av_buffer_ref(frames_context(frame).device_ref))},
      [](void* slabs, auto size) { return static_cast<Slabs*>(slabs)->take(size); },
      [](void* slabs) { delete static_cast<Slabs*>(slabs); }));
}

}  // namespace

Owned<AVBufferRef> open_cuda_device(int gpu) {
  auto stream = std::make_unique<DeviceStream>(gpu);
  if (stream->cuda_context() == nullptr) throw Error("an emulated GPU has no NVDEC");
  Owned<AVBufferRef> reference(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA));
  if (!reference) throw Error("this FFmpeg was built without NVDEC");
  auto& device = *reinterpret_cast<AVHWDeviceContext*>(reference->data);
  auto& cuda = *static_cast<AVCUDADeviceContext*>(device.hwctx);
  cuda.cuda_ctx = static_cast<CUcontext>(stream->cuda_context());
  cuda.stream = static_cast<CUstream>(stream->cuda_stream());
  device.user_opaque = stream.release();
  device.free = [](AVHWDeviceContext* closing) { delete static_cast<DeviceStream*>(closing->user_opaque); };
  check(av_hwdevice_ctx_init(reference.get()), "FFmpeg cannot use the GPU");
  return reference;
}

AVPixelFormat sample_format(const AVFrame& frame) {
  return is_on_device(frame) ? frames_context(frame).sw_format : static_cast<AVPixelFormat>(frame.format);
}

void* cuda_stream_of(const AVFrame& frame) {
  return static_cast<const AVCUDADeviceContext*>(frames_context(frame).device_ctx->hwctx)->stream;
}

void FrameCopier::copy_to_host(AVFrame& frame) {
  av_frame_unref(copy_.get());
  finish_copy(frame);
  check(av_frame_apply_cropping(&frame, AV_FRAME_CROP_UNALIGNED), kCopyFailure);
}

void FrameCopier::copy_on_device(AVFrame& frame) {
  const std::size_t pitch = frame.linesize[0];
  if (const std::size_t bytes = pitch * (frame.height + (frame.height + 1) / 2); bytes != frame_bytes_) {
    pool_ = make_pool(frame, bytes);
    frame_bytes_ = bytes;
  }
  AVFrame& copy = *copy_;
  av_frame_unref(&copy);
  copy.buf[0] = av_buffer_pool_get(pool_.get());
  if (copy.buf[0] == nullptr) throw Error("the GPU has no memory left for decoded frames");
  copy.hw_frames_ctx = own(av_buffer_ref(frame.hw_frames_ctx)).release();
  copy.format = frame.format;
  copy.width = frame.width;
  copy.height = frame.height;
  copy.linesize[0] = copy.linesize[1] = frame.linesize[0];
  copy.data[0] = copy.buf[0]->data;
  copy.data[1] = copy.data[0] + pitch * frame.height;
  finish_copy(frame);

  // Of a device frame, FFmpeg crops only the right and the bottom.
  const std::size_t left = frame.crop_left * (sample_format(frame) == AV_PIX_FMT_NV12 ? 1 : 2);
  frame.data[0] += frame.crop_top * pitch + left;
  frame.data[1] += frame.crop_top / 2 * pitch + left;
  frame.width -= static_cast<int>(std::exchange(frame.crop_left, 0));
  frame.height -= static_cast<int>(std::exchange(frame.crop_top, 0));
}

void FrameCopier::finish_copy(AVFrame& frame) {
  check(av_hwframe_transfer_data(copy_.get(), &frame, 0), kCopyFailure);
  check(av_frame_copy_props(copy_.get(), &frame), kCopyFailure);
  av_frame_unref(&frame);
  av_frame_move_ref(&frame, copy_.get());
}

}  // namespace vpipe::io
