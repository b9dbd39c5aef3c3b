// Builds the SEI messages that carry closed captions and a stereo layout, for `Frame::sei`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/directions.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

/// Captions come as CEA-708's triplets: a byte with cc_valid and cc_type, and two of data.
inline constexpr std::size_t kTripletBytes = 3;

[[nodiscard]] inline bool is_padding(std::span<const std::uint8_t> triplet) {
  return (triplet[0] & 4) == 0;
}

[[nodiscard]] inline bool is_cea608(std::span<const std::uint8_t> triplet) {
  return (triplet[0] & 2) == 0;
}

/// Describes how the two views of a stereo video share the frames.
struct FramePacking {
  enum class Type { checkerboard, columns, rows, side_by_side, top_bottom, frame_sequence };  // Table D-8

  Type type = Type::side_by_side;
  bool is_quincunx = false;
  bool has_right_view_first = false;
  bool is_first_view = false;  ///< In a `frame_sequence`, this frame is of the first view.
};

/// Gathers one frame's messages.
class VPIPE_API SeiMessages {
 public:
  /// The two codecs spell a frame packing differently.
  explicit SeiMessages(Standard codec = Standard::h264) : codec_(codec) {}

  void clear();

  /// Appends captions to those already added. Triplets far beyond what a frame may hold are left out.
  void add_captions(std::span<const std::uint8_t> triplets);
  /// HEVC has no types but the last three, so with it the others give no message.
  void set_packing(const FramePacking& packing);

  /// Returns the messages, which are valid until the next call of any member.
  [[nodiscard]] std::span<const Sei> messages();

 private:
  Standard codec_;
  std::vector<std::uint8_t> triplets_;
  std::vector<std::uint8_t> captions_;
  std::vector<std::uint8_t> packing_;
  std::vector<Sei> messages_;
};

}  // namespace vpipe::io
