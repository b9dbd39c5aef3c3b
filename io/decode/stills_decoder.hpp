#pragma once

#include <deque>
#include <future>
#include <string>
#include <vector>

#include "io/decode/decoder.hpp"

namespace vpipe::io {

/// Decodes stills, each of its own format and size, several at once. A packet's `pts` is its place in
/// `paths`.
class StillsDecoder final : public Decoder {
 public:
  /// `paths` must outlive it. With 0 `threads` it has one for each core, up to 16.
  StillsDecoder(const CodedVideo& video, const std::vector<std::string>& paths, int threads);

  void send(const AVPacket& packet) override;
  void drain() override { is_draining_ = true; }
  bool receive(AVFrame& frame) override;

 private:
  struct Still {
    std::string path;
    Owned<AVFrame> frame;  ///< Empty if it cannot be decoded.
    bool is_damaged;
  };

  static Still decode(const std::string& path, Owned<AVPacket> packet);
  void report_damage(const Still& still);

  const std::vector<std::string>& paths_;
  std::size_t threads_;
  std::size_t at_once_ = 1;  ///< It stays 1 until a still has shown how large they are.
  std::deque<std::future<Still>> busy_;
  int damaged_ = 0;
  bool is_draining_ = false;
};

}  // namespace vpipe::io
