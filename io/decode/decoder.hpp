#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "io/base/ffmpeg.hpp"
#include "io/base/ffmpeg_log.hpp"

namespace vpipe::io {

/// What a decoder must know of a video stream. It is a copy, since the demuxer goes on changing its own.
struct CodedVideo {
  std::string name;  ///< The input's, for messages.
  Owned<AVCodecParameters> parameters;
  AVRational time_base;
  bool is_live = false;              ///< No frame may wait for the next.
  Owned<AVCodecParameters> alpha{};  ///< The parameters of its `AlphaTrack`, if it has one.
};

/// One of libavcodec's video decoders. It carries on past damage.
class Decoder {
 public:
  /// Decodes on the CPU. If `threads` is 0, it uses one for each core, up to 16.
  Decoder(const CodedVideo& video, int threads);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Call it, and `drain`, once `receive` has run dry.
  virtual void send(const AVPacket& packet);

  /// Makes `receive` give the frames held back. After those, the decoder can start at any entry point.
  virtual void drain();

  /// Replaces `frame` with the next in display order; false if there is none for now.
  virtual bool receive(AVFrame& frame);

  /// Returns how often it met damage since the last call.
  int take_errors() { return std::exchange(errors_, 0); }

  /// Returns the frame rate that the bitstream states, before any field is repeated, or 0 if it has stated
  /// none.
  [[nodiscard]] AVRational coded_rate() const { return context_->framerate; }

 protected:
  /// Leaves `open` to the derived class.
  explicit Decoder(const CodedVideo& video);
  void open();
  void close() { context_.reset(); }
  void count_damage() { ++errors_; }
  [[nodiscard]] AVCodecContext& context() const { return *context_; }

 private:
  void drop_stale_tags(AVFrame& frame);
  void count_error(int status);

  std::string failure_;
  ErrorLogWatcher logged_errors_{this};
  Owned<AVCodecContext> context_;
  bool draining_ = false;
  bool had_deep_hdr_ = false;
  bool said_jpeg_tiff_ = false;
  int errors_ = 0;
};

}  // namespace vpipe::io
