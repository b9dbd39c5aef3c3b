#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "include/vpipe/io/sei.hpp"
#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Returns the frame's caption triplets, which may be none.
[[nodiscard]] std::span<const std::uint8_t> captions_of(const AVFrame& frame);
void set_captions(AVFrame& frame, std::span<const std::uint8_t> triplets);

/// Takes the captions and the stereo layout of decoded frames to the encoder. Captions are a stream of
/// commands, so those of a frame that is dropped go with the next. One thread may `add` while another takes.
class CarriedSei {
 public:
  explicit CarriedSei(Standard codec) : messages_(codec) {}

  /// Call it with every frame, in the order of rising `pts`.
  void add(const AVFrame& frame);

  /// Gives a frame the messages for its `pts`, which are valid until another is given its own.
  void attach(Frame& frame);

 private:
  struct Entry {
    std::int64_t pts;
    std::vector<std::uint8_t> triplets;
    std::optional<FramePacking> packing;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
  /// The packing is remembered, since the input states it at its key frames and ours lie elsewhere.
  std::optional<FramePacking> packing_;
  std::optional<std::int64_t> taken_;
  SeiMessages messages_;
};

}  // namespace vpipe::io
