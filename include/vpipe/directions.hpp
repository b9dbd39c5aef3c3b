#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "vpipe/frame.hpp"

namespace vpipe {

/// A message for the decoder (Annex D of H.264).
struct Sei {
  /// The payload is not yet escaped. One of type 5 starts with a UUID of 16 bytes, which says whose it is.
  std::span<const std::uint8_t> payload{};
  int type = 5;  ///< 5 is unregistered user data, and 4 registered, such as captions.
};

/// The most bytes that all the messages of one frame may have together.
inline constexpr std::size_t kMaxSeiBytes = 65536;

/// How one frame is to be coded. What it points to is copied by the call that takes it.
struct Directions {
  /// Makes the frame an IDR picture. If the VBV buffer has no room for one so soon after the last, a later
  /// frame becomes the IDR picture.
  bool idr = false;
  /// Added to the QP of each 16x16 macroblock, row by row: (width + 15) / 16 times (height + 15) / 16 values.
  /// Lower is better quality. They clamp to 51 either way, and NaN is 0.
  std::span<const float> qp_offsets{};
  /// Offsets on the device are ordered on `Frame::cuda_stream`, as a frame there is.
  Memory qp_memory = Memory::host;
  std::span<const Sei> sei{};  ///< They go in the frame's own packet.
  /// Promises that a device frame is complete already, and stays unchanged until its packet is received or
  /// the encoder is gone. It is then read along with other frames, and queues nothing on its CUDA stream.
  bool in_place = false;
};

}  // namespace vpipe
