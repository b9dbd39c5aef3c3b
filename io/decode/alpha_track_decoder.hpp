#pragma once

#include <deque>

#include "io/decode/decoder.hpp"

namespace vpipe::io {

/// Decodes the packets of an `AlphaTrack`, and gives each frame its alpha as a fourth plane.
class AlphaTrackDecoder final : public Decoder {
 public:
  AlphaTrackDecoder(const CodedVideo& video, int threads);

  void send(const AVPacket& packet) override;
  void drain() override;
  bool receive(AVFrame& frame) override;

 private:
  void collect();

  std::string name_;
  Decoder alpha_;
  // The two decoders may hold back different numbers of frames.
  std::deque<Owned<AVFrame>> colours_;
  std::deque<Owned<AVFrame>> alphas_;
  bool is_draining_ = false;
  bool said_misfit_ = false;
};

}  // namespace vpipe::io
