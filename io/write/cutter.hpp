#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Returns the bounds that `clips` puts on a length, in microseconds and with the defaults filled in.
[[nodiscard]] ClipLengths lengths_of(const Clips& clips);

/// Decides which packets start a clip or a segment. Their times are microseconds.
class Cutter {
 public:
  using Emit = std::function<void(const Packet& packet, bool starts_file)>;

  /// Cuts at the first key frame in each span of `length`, or with none at each that the encoder marked.
  Cutter(Standard codec, std::optional<std::int64_t> length, const ClipLengths& bounds, Emit emit)
      : codec_(codec), length_(length), bounds_(bounds), emit_(std::move(emit)) {}

  /// Holds a clip's first packets back, until it is sure to be no end that is too short.
  void write(const Packet& packet);
  void finish();

 private:
  struct Held {
    Packet packet;
    std::vector<std::uint8_t> bytes;
  };

  bool is_cut(const Packet& packet);
  [[nodiscard]] bool runs_on(const Packet& key) const;
  void release(bool cuts);

  Standard codec_;
  std::optional<std::int64_t> length_;
  ClipLengths bounds_;
  Emit emit_;
  std::optional<std::int64_t> segment_;
  bool owes_cut_ = false;
  std::optional<std::int64_t> start_;  ///< Of the file that is being written.
  std::int64_t end_ = 0;
  std::deque<Held> held_;
};

}  // namespace vpipe::io
