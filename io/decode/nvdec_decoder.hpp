#pragma once

#include <optional>
#include <string>

#include "io/decode/cuda_frames.hpp"
#include "io/decode/decoder.hpp"
#include "io/decode/entry_points.hpp"

namespace vpipe::io {

/// Returns why NVDEC cannot give the pictures that the CPU would, or nothing if it may. Only trying tells for
/// sure.
[[nodiscard]] std::optional<std::string> nvdec_obstacle(const AVCodecParameters& parameters);

/// libavcodec's decoder, with its pictures made by NVDEC. If that cannot start, `send` or `receive` throws
/// `Error`; if the stream later turns into something that NVDEC lacks, libavcodec carries on by itself.
class NvdecDecoder final : public Decoder {
 public:
  NvdecDecoder(const CodedVideo& video, int gpu, bool device_frames);
  ~NvdecDecoder() override;

  void send(const AVPacket& packet) override;
  void drain() override;
  bool receive(AVFrame& frame) override;

  /// Whether it is drained, and can go on with `video` as a new decoder would.
  [[nodiscard]] bool can_continue_with(const CodedVideo& video) const;
  /// It must be one that it `can_continue_with`.
  void continue_with(const CodedVideo& video);
  [[nodiscard]] bool is_reusable() const { return drained_ && started_ && entries_.is_uniform(); }

 private:
  static AVPixelFormat choose_format(AVCodecContext* context, const AVPixelFormat* formats);
  void send_with_extradata(const AVPacket& packet);
  void throw_if_refused() const;

  Owned<AVCodecParameters> parameters_;
  EntryPoints entries_;
  bool device_frames_;
  FrameCopier copier_;
  Owned<AVPacket> last_entry_;
  int repeats_ = 0;  ///< Counts the copies of `last_entry_` that are still to be sent.
  bool extradata_is_new_ = false;
  bool drained_ = false;
  bool draining_ = false;
  bool started_ = false;  ///< NVDEC has given a frame.
  bool at_key_frame_ = true;
  const char* refusal_ = nullptr;
};

}  // namespace vpipe::io
