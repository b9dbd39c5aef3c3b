// FFmpeg's headers, owners for its resources, and all that differs between its versions from 4.4 on.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libavutil/video_enc_params.h>
#include <libswscale/swscale.h>
}

#include <memory>
#include <new>
#include <string>

#include "vpipe/frame.hpp"

namespace vpipe::io {

struct FfmpegDeleter {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFormatContext* input) const { avformat_close_input(&input); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* context) const { sws_freeContext(context); }
  void operator()(AVIOContext* context) const {
    av_free(context->buffer);
    avio_context_free(&context);
  }
};

template <class Resource>
using Owned = std::unique_ptr<Resource, FfmpegDeleter>;

/// Takes what one of FFmpeg's allocators returned.
template <class Resource>
[[nodiscard]] Owned<Resource> own(Resource* resource) {
  if (resource == nullptr) throw std::bad_alloc();
  return Owned<Resource>(resource);
}

class Dictionary {
 public:
  Dictionary() = default;
  Dictionary(const Dictionary&) = delete;
  Dictionary& operator=(const Dictionary&) = delete;
  ~Dictionary() { av_dict_free(&entries_); }

  void set(const char* key, const std::string& value) { av_dict_set(&entries_, key, value.c_str(), 0); }
  [[nodiscard]] AVDictionary** address() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

[[nodiscard]] std::string error_text(int status);

/// Throws `Error`, as "`failure`: FFmpeg's reason", if `status` is negative.
void check(int status, std::string_view failure);

/// A view of a 4:2:0 frame.
[[nodiscard]] Picture picture_of(const AVFrame& frame);

[[nodiscard]] bool is_interlaced(const AVFrame& frame);

/// Whether the container asks players to turn or mirror the picture.
[[nodiscard]] bool is_rotated(const AVStream& stream);

}  // namespace vpipe::io
