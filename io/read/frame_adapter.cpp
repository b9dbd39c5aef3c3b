#include "read/frame_adapter.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "decode/cuda_frames.hpp"
#include "read/video_format.hpp"

namespace vpipe::io {
namespace {

// Exact rounding gives the same pictures, and so the same stream, on every CPU.
constexpr int kScalerFlags =
    static_cast<int>(SWS_BICUBIC) | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INP | SWS_FULL_CHR_H_INT;

constexpr std::pair<AVPixelFormat, PixelFormat> kCommonFormats[] = {
    {AV_PIX_FMT_YUV420P, PixelFormat::i420},        {AV_PIX_FMT_YUVJ420P, PixelFormat::i420},
    {AV_PIX_FMT_YUVA420P, PixelFormat::i420},       {AV_PIX_FMT_YUV422P, PixelFormat::i422},
    {AV_PIX_FMT_YUVJ422P, PixelFormat::i422},       {AV_PIX_FMT_YUV444P, PixelFormat::i444},
    {AV_PIX_FMT_YUVJ444P, PixelFormat::i444},       {AV_PIX_FMT_YUV420P10LE, PixelFormat::i420_10},
    {AV_PIX_FMT_YUV422P10LE, PixelFormat::i422_10}, {AV_PIX_FMT_YUV444P10LE, PixelFormat::i444_10},
    {AV_PIX_FMT_NV12, PixelFormat::nv12},           {AV_PIX_FMT_NV21, PixelFormat::nv21},
    {AV_PIX_FMT_P010LE, PixelFormat::p010},         {AV_PIX_FMT_YUYV422, PixelFormat::yuyv},
    {AV_PIX_FMT_UYVY422, PixelFormat::uyvy},        {AV_PIX_FMT_GRAY8, PixelFormat::grey},
    {AV_PIX_FMT_RGB24, PixelFormat::rgb},           {AV_PIX_FMT_BGR24, PixelFormat::bgr},
    {AV_PIX_FMT_RGBA, PixelFormat::rgba},           {AV_PIX_FMT_RGB0, PixelFormat::rgba},
    {AV_PIX_FMT_BGRA, PixelFormat::bgra},           {AV_PIX_FMT_BGR0, PixelFormat::bgra},
    {AV_PIX_FMT_ARGB, PixelFormat::argb},           {AV_PIX_FMT_0RGB, PixelFormat::argb},
    {AV_PIX_FMT_ABGR, PixelFormat::abgr},           {AV_PIX_FMT_0BGR, PixelFormat::abgr},
    {AV_PIX_FMT_GBRP, PixelFormat::rgb_planar},     {AV_PIX_FMT_GBRAP, PixelFormat::rgb_planar},
};

std::optional<PixelFormat> common_format(const AVFrame& frame) {
  const auto* found =
      std::ranges::find(kCommonFormats, sample_format(frame), &std::pair<AVPixelFormat, PixelFormat>::first);
  return found != std::end(kCommonFormats) ? std::optional(found->second) : std::nullopt;
}

}  // namespace

Frame FrameAdapter::adapt(const AVFrame& frame, Orientation orientation) {
  const AVFrame& common = common_format(frame) ? frame : to_common_format(frame);
  Frame result{.planes = picture_of(common),
               .format = FrameFormat{.pixels = common_format(common).value(),
                                     .width = frame.width,
                                     .height = frame.height,
                                     .full_range = is_full_range(frame),
                                     .orientation = orientation}};
  // FFmpeg's planes are G, B and R.
  if (result.format->pixels == PixelFormat::rgb_planar)
    result.planes = {result.planes[2], result.planes[0], result.planes[1]};
  if (is_on_device(frame)) {
    result.memory = Memory::device;
    result.cuda_stream = cuda_stream_of(frame);
  }
  return result;
}

const AVFrame& FrameAdapter::to_common_format(const AVFrame& frame) {
  const std::tuple source(frame.width, frame.height, frame.format, is_full_range(frame));
  if (source != scaler_source_) open_scaler(frame);
  scaler_source_ = source;
  check(
      sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, common_->data, common_->linesize),
      "cannot convert a frame");
  return *common_;
}

void FrameAdapter::open_scaler(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  av_frame_unref(common_.get());
  common_->width = frame.width;
  common_->height = frame.height;
  common_->format = is_rgb(frame)               ? AV_PIX_FMT_RGB24
                    : layout.nb_components <= 2 ? AV_PIX_FMT_GRAY8
                    : layout.log2_chroma_w == 0 ? AV_PIX_FMT_YUV444P
                                                : AV_PIX_FMT_YUV420P;
  const std::string failure = std::string("cannot convert from ") + layout.name;
  check(av_frame_get_buffer(common_.get(), 0), failure);

  scaler_ = own(sws_alloc_context());
  const std::pair<const char*, int> options[] = {{"srcw", frame.width},
                                                 {"dstw", frame.width},
                                                 {"srch", frame.height},
                                                 {"dsth", frame.height},
                                                 {"src_format", frame.format},
                                                 {"dst_format", common_->format},
                                                 {"src_range", is_full_range(frame)},
                                                 {"dst_range", is_full_range(frame)},
                                                 {"sws_flags", kScalerFlags}};
  for (const auto& [name, value] : options) check(av_opt_set_int(scaler_.get(), name, value, 0), failure);
  check(sws_init_context(scaler_.get(), nullptr, nullptr), failure);
}

}  // namespace vpipe::io
