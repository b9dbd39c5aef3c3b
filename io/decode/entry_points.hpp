#pragma once

#include <cstdint>
#include <span>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Finds the packets of an H.264 or HEVC stream at which a new decoder gives the same pictures as one that
/// saw all before. In other codecs it finds none.
class EntryPoints {
 public:
  /// `parameters` must outlive it.
  explicit EntryPoints(const AVCodecParameters& parameters);

  /// Call it with every packet in order. Returns whether this one is an IDR picture, and the stream still
  /// `is_uniform`.
  bool is_entry(const AVPacket& packet);

  /// Whether every parameter set so far is one that the container gives each new decoder.
  [[nodiscard]] bool is_uniform() const { return uniform_; }

  /// See `NalUnits`.
  [[nodiscard]] int length_bytes() const { return length_bytes_; }

 private:
  bool hevc_;
  std::span<const std::uint8_t> known_sets_;
  bool uniform_;
  int length_bytes_ = 0;
};

}  // namespace vpipe::io
