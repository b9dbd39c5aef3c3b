#pragma once

#include <deque>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "decode/decoder.hpp"

namespace vpipe::io {

inline constexpr std::size_t kStillHeadBytes = 12;

/// By a file's first bytes where they tell, since a JPEG is often named .png; else by its name. Throws
/// `Error` if neither does.
[[nodiscard]] AVCodecID codec_of_still(const std::string& path, std::string_view head);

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
  /// It keeps its decoder, and so its pool of frames, as long as the codec stays.
  struct Worker {
    AVCodecID codec = AV_CODEC_ID_NONE;
    std::unique_ptr<Decoder> decoder{};
    std::string path{};
    Owned<AVFrame> frame = own(av_frame_alloc());  ///< Empty if the still cannot be decoded.
  };

  static Worker decode(Worker worker, Owned<AVPacket> packet);
  void report_damage(const Worker& worker);

  const std::vector<std::string>& paths_;
  std::size_t threads_;
  std::size_t at_once_ = 1;  ///< Until a still has shown how large they are.
  std::vector<Worker> idle_;
  std::deque<std::future<Worker>> busy_;
  int damaged_ = 0;
  bool is_draining_ = false;
};

}  // namespace vpipe::io
