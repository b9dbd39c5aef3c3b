#include "tests/support/videos.hpp"

#include <algorithm>

namespace vpipe::test {
namespace {

int hash(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t h = a * 0x9e3779b1 ^ b * 0x85ebca77 ^ c * 0xc2b2ae3d;
  h = (h ^ h >> 15) * 0x2c1b3c6d;
  return static_cast<int>((h ^ h >> 13) * 0x297a2d39 >> 24);
}

/// Random values 2^`scale` apart, interpolated.
int lattice(int x, int y, int scale, std::uint32_t seed) {
  const int side = 1 << scale;
  const int fx = x & (side - 1);
  const int fy = y & (side - 1);
  const auto row = [&](int j) {
    return hash(x >> scale, j, seed) * (side - fx) + hash((x >> scale) + 1, j, seed) * fx;
  };
  return (row(y >> scale) * (side - fy) + row((y >> scale) + 1) * fy) >> 2 * scale;
}

/// At a position in quarter samples.
int texture(int x, int y, std::uint32_t seed) {
  return std::clamp(lattice(x, y, 7, seed) + (lattice(x, y, 4, seed + 1) - 128) / 3, 0, 255);
}

int patchwork(int x, int y, int t, std::uint32_t seed) {
  const int region = hash(x / 24, y / 8 / (1 + x / 48 % 3), seed);
  switch (region % 5) {
    case 0:
      return texture(4 * x, 4 * y, seed);
    case 1:
      return texture(4 * x, 4 * y, seed + 7 * t);
    case 2:
      return (x + 2 * y + 5 * t * t) % 23 < 9 ? region : 255 - region;
    default:
      return texture(4 * x + t * (region / 16 - 8), 4 * y + t * (region % 13 - 6), seed);
  }
}

int sample(Content content, int x, int y, int t, std::uint32_t seed, std::uint32_t plane_seed) {
  const auto speed = [&](int axis, int most) { return (hash(axis, 0, seed) - 128) * most / 128; };
  switch (content) {
    case Content::noise:
      return hash(x, y, plane_seed + 977 * t);
    case Content::flat:
      return std::clamp(2 * hash(t / 2, 1, plane_seed) - 128, 0, 255);
    case Content::binary:
      return hash(x >> seed % 5, y >> seed % 5, plane_seed + 977 * t) < 128 ? 0 : 255;
    case Content::drift:
      return texture(4 * x + t * speed(0, 9), 4 * y + t * speed(1, 9), plane_seed);
    case Content::fast_motion:
      return texture(4 * x + t * speed(0, 200), 4 * y + t * speed(1, 200), plane_seed);
    case Content::fade: {
      const int black = plane_seed == seed ? 16 : 128;
      const int lit = texture(4 * x + t * speed(0, 9), 4 * y + t * speed(1, 9), plane_seed);
      return black + (lit - black) * std::abs(t % 24 - 12) / 12;
    }
    default:
      return patchwork(x, y, t, plane_seed);
  }
}

int passers_by(int x, int y, int t, const VideoFormat& format, std::uint32_t seed) {
  const int noise = hash(x, y, seed + 977 * t) % 3 - 1;
  const int side = format.width / 7;
  const bool upper = 2 * y < format.height;
  const int along = (upper ? format.width - x + 3 * t : x + 2 * t) % (format.width + side);
  return std::clamp((along < side ? lattice(along, y, 5, seed + 5) : texture(4 * x, 4 * y, seed)) + noise, 0,
                    255);
}

/// `sample_at(x, y, t, plane_seed)` gives each sample, at its place in the luma.
template <class SampleAt>
Video drawn(const VideoFormat& format, int frames, std::uint32_t seed, SampleAt sample_at) {
  Video video{format, std::vector<Bytes>(frames)};
  for (int t = 0; t < frames; ++t) {
    for (int plane = 0; plane < 3; ++plane) {
      const int step = plane == 0 ? 1 : 2;
      for (int y = 0; y < format.height; y += step) {
        for (int x = 0; x < format.width; x += step)
          video.frames[t].push_back(sample_at(x, y, t, seed + 131 * plane));
      }
    }
  }
  return video;
}

}  // namespace

Picture Video::picture(std::size_t index) const {
  const std::uint8_t* data = frames.at(index).data();
  const int pitch = format.width * format.sample_bytes();
  const int area = pitch * format.height;
  return {{{data, pitch}, {data + area, pitch / 2}, {data + area + area / 4, pitch / 2}}};
}

Bytes packed(const Picture& picture, int width, int height) {
  Bytes bytes;
  for (int plane = 0; plane < 3; ++plane) {
    const int shift = plane == 0 ? 0 : 1;
    for (int y = 0; y < height >> shift; ++y) {
      bytes.insert(bytes.end(), picture[plane].row(y), picture[plane].row(y) + (width >> shift));
    }
  }
  return bytes;
}

Bytes packed(const Picture& picture, const VideoFormat& format) {
  return packed(picture, format.width * format.sample_bytes(), format.height);
}

Video make_video(Content content, int width, int height, int frames, std::uint32_t seed) {
  return drawn({.width = width, .height = height}, frames, seed,
               [&](int x, int y, int t, std::uint32_t plane_seed) {
                 return sample(content, x, y, t, seed, plane_seed);
               });
}

Video make_passers_by(int width, int height, int frames, std::uint32_t seed) {
  const VideoFormat format{.width = width, .height = height};
  return drawn(format, frames, seed, [&](int x, int y, int t, std::uint32_t plane_seed) {
    return passers_by(x, y, t, format, plane_seed);
  });
}

Video deepened(Video video, int bit_depth, std::uint32_t seed) {
  const int scale = 1 << (bit_depth - 8);
  video.format.bit_depth = bit_depth;
  for (Bytes& frame : video.frames) {
    Bytes deep;
    for (const int sample : frame) {
      const int value =
          scale * sample + (sample == 255 ? scale - 1 : hash(deep.size(), sample, seed) % scale);
      deep.insert(deep.end(), {static_cast<std::uint8_t>(value), static_cast<std::uint8_t>(value >> 8)});
    }
    frame = deep;
  }
  return video;
}

Video greyed(Video video) {
  video.format.grey = true;
  for (Bytes& frame : video.frames) {
    frame.resize(frame.size() * 2 / 3);
    append_flat_chroma(video.format.bit_depth, frame);
  }
  return video;
}

void append_flat_chroma(int bit_depth, Bytes& luma) {
  const std::size_t end = luma.size() * 3 / 2;
  while (luma.size() < end)
    luma.push_back(bit_depth == 8 ? 128 : luma.size() % 2 == 0 ? 0 : 1 << (bit_depth - 9));
}

Video joined(Video first, const Video& second) {
  first.frames.insert(first.frames.end(), second.frames.begin(), second.frames.end());
  return first;
}

}  // namespace vpipe::test
