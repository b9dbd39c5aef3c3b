#pragma once

#include <functional>

#include "tests/support/videos.hpp"
#include "vpipe/vpipe.hpp"

namespace vpipe::test {

/// Everything that came out of an encoder.
struct Encoded {
  Bytes stream;
  std::vector<Packet> packets;         ///< What these point to is gone.
  std::vector<Bytes> reconstructions;  ///< In display order.

  void add(const Packet& packet, const VideoFormat& format);
  /// A letter for each frame, in display order.
  [[nodiscard]] std::string types() const;
  /// `stream`, cut into its packets.
  [[nodiscard]] std::vector<Bytes> units() const;
};

/// Feeds and drains `encoder` on this thread. `frame(i)` gives frame i.
Encoded run(Encoder& encoder, const Video& video, const std::function<Frame(std::size_t)>& frame);

/// The same with a pts of 10 i. `direct(i)` is called just before frame i is submitted.
Encoded run_directed(Encoder& encoder, const Video& video,
                     const std::function<Directions(std::size_t)>& direct);

/// With the GPU encoder, from host memory; frame i has a pts of 10 i.
Encoded encode(const Video& video, Settings settings);

/// The message of the `Exception` that `call` throws, or "none".
template <class Exception = Error, class Call>
std::string thrown(Call call) {
  try {
    static_cast<void>(call());
  } catch (const Exception& error) {
    return error.what();
  }
  return "none";
}

/// Encodes nothing, and hands back as its reconstruction what the CPU stages gave it.
[[nodiscard]] std::unique_ptr<Codec> echo_codec(const VideoFormat& format);

/// Any combination of the options that is allowed.
Settings random_settings(Random& random);
/// The same with HEVC, less the options that only H.264 has.
Settings as_hevc(Settings settings);

/// Varies the look-ahead, the layers of B-frames, the references and the limits of the QP.
Settings with_random_structure(Settings settings, Random& random);

}  // namespace vpipe::test
