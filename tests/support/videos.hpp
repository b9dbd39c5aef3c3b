#pragma once

// Seeded synthetic video.

#include <cstdint>
#include <random>
#include <vector>

#include "vpipe/frame.hpp"

namespace vpipe::test {

using Bytes = std::vector<std::uint8_t>;

/// Packed 4:2:0 pictures of the format's depth.
struct Video {
  VideoFormat format;
  std::vector<Bytes> frames;

  [[nodiscard]] Picture picture(std::size_t index) const;
};

[[nodiscard]] Bytes packed(const Picture& picture, int width, int height);
[[nodiscard]] Bytes packed(const Picture& picture, const VideoFormat& format);

/// Makes a packed picture of one plane, with chroma of the middle value.
void append_flat_chroma(int bit_depth, Bytes& luma);

enum class Content {
  noise,        ///< Every sample random: I_PCM at low QP.
  flat,         ///< One colour a frame, black and white among them.
  binary,       ///< Random blocks of 0 and 255: the largest levels, and overflow in the transform.
  drift,        ///< A texture that moves by fractions of a sample.
  fast_motion,  ///< The same by tens of samples, so that vectors point outside the picture.
  patchwork,    ///< Small regions that each move their own way, stand still, or are replaced.
  fade,         ///< The drifting texture, which dims to black in twelve frames and comes back.
};
inline constexpr int kContents = 7;

[[nodiscard]] Video make_video(Content content, int width, int height, int frames, std::uint32_t seed);

/// A fixed camera with a little noise. Two figures cross its background, each way, again and again.
[[nodiscard]] Video make_passers_by(int width, int height, int frames, std::uint32_t seed);

/// The same pictures with more bits, of which the new ones are random. White stays white.
[[nodiscard]] Video deepened(Video video, int bit_depth, std::uint32_t seed);

/// The same pictures as a grey stream's.
[[nodiscard]] Video greyed(Video video);

[[nodiscard]] Video joined(Video first, const Video& second);

/// The same on every standard library, unlike its distributions.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

 private:
  std::mt19937 engine_;
};

}  // namespace vpipe::test
