#pragma once

// Frames of any pixel format, for the tests of the conversion stage.

#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {

/// A pixel format as its documentation spells it: each plane's bytes, or words, for two pixels.
struct Spelling {
  PixelFormat format;
  std::vector<std::string> planes;
  int chroma_rows = 1;  ///< The rows that share one of chroma.
  int shift = -1;       ///< Of 10 bits in a word; -1 for bytes.

  [[nodiscard]] bool is_rgb() const { return planes[0].find('R') != std::string::npos; }
};

inline const std::vector<Spelling> kSpellings{
    {PixelFormat::i420, {"YY", "U", "V"}, 2},
    {PixelFormat::i422, {"YY", "U", "V"}},
    {PixelFormat::i444, {"YY", "UU", "VV"}},
    {PixelFormat::i420_10, {"YY", "U", "V"}, 2, 0},
    {PixelFormat::i422_10, {"YY", "U", "V"}, 1, 0},
    {PixelFormat::i444_10, {"YY", "UU", "VV"}, 1, 0},
    {PixelFormat::nv12, {"YY", "UV"}, 2},
    {PixelFormat::nv21, {"YY", "VU"}, 2},
    {PixelFormat::p010, {"YY", "UV"}, 2, 6},
    {PixelFormat::yuyv, {"YUYV"}},
    {PixelFormat::uyvy, {"UYVY"}},
    {PixelFormat::grey, {"YY"}},
    {PixelFormat::rgb, {"RGBRGB"}},
    {PixelFormat::bgr, {"BGRBGR"}},
    {PixelFormat::rgba, {"RGBARGBA"}},
    {PixelFormat::bgra, {"BGRABGRA"}},
    {PixelFormat::argb, {"ARGBARGB"}},
    {PixelFormat::abgr, {"ABGRABGR"}},
    {PixelFormat::rgb_planar, {"RR", "GG", "BB"}},
};

/// `sample(letter, x, y)` is in 8-bit codes, at the place in pixels where the sample lies.
using Scene = std::function<double(char, double, double)>;

struct Painted {
  FrameFormat format;
  std::array<Bytes, 4> planes{};  ///< The last is alpha, if the format reads it and its pixels have none.
  std::array<std::ptrdiff_t, 4> pitches{};

  Painted(const Spelling& spelling, FrameFormat frame, const Scene& sample, bool centred = false)
      : format(frame) {
    format.pixels = spelling.format;
    std::vector<std::string> spelt = spelling.planes;
    spelt.resize(3);
    if (format.alpha != Alpha::ignored && spelt[0].find('A') == std::string::npos) spelt.emplace_back("AA");
    for (std::size_t i = 0; i < spelt.size(); ++i) {
      const std::string& letters = spelt[i];
      const int rows_each = i % 3 == 0 ? 1 : spelling.chroma_rows;
      for (int y = 0; y < format.height; y += rows_each) {
        for (int x = 0; x < format.width; x += 2) {
          for (std::size_t at = 0; at < letters.size(); ++at) {
            const int second = letters.find(letters[at]) == at ? 0 : 1;
            const bool is_shared = std::ranges::count(letters, letters[at]) == 1;
            append(
                planes[i],
                sample(letters[at], x + second + (is_shared && centred ? 0.5 : 0), y + (rows_each - 1) / 2.0),
                spelling.shift);
          }
        }
        if (y == 0) pitches[i] = std::ssize(planes[i]);
      }
    }
  }

  void append(Bytes& plane, double value, int shift) const {
    if (format.samples == SampleType::uint16) shift = 6;
    const auto code = shift < 0 ? std::lround(value) : std::lround(4 * value) << shift;
    plane.push_back(code);
    if (shift >= 0) plane.push_back(code >> 8);
  }

  [[nodiscard]] Frame frame() const {
    Frame result{.format = format, .alpha = {planes[3].data(), pitches[3]}};
    for (int i = 0; i < 3; ++i) result.planes[i] = {planes[i].data(), pitches[i]};
    return result;
  }
};

inline Bytes converted(const Frame& frame, const VideoFormat& to) {
  constexpr std::uint8_t kGuard = 0x5c;
  const std::ptrdiff_t pitch = (to.width + 1) * to.sample_bytes();
  std::array<Bytes, 3> planes;
  planes.fill(Bytes(pitch * (to.height + 1), kGuard));
  const MutablePicture picture{
      {{planes[0].data(), pitch}, {planes[1].data(), pitch}, {planes[2].data(), pitch}}};
  Converter(to).convert(frame, picture);
  Bytes result = packed(as_picture(picture), to);
  const auto touched = [&](const Bytes& bytes) { return bytes.size() - std::ranges::count(bytes, kGuard); };
  REQUIRE(touched(planes[0]) + touched(planes[1]) + touched(planes[2]) == touched(result));
  return result;
}

inline Bytes converted(const Painted& painted, const VideoFormat& to) {
  return converted(painted.frame(), to);
}

inline Orientation any_orientation(Random& random) {
  return {random.between(0, 1) == 1, random.between(0, 1) == 1, random.between(0, 1) == 1};
}

}  // namespace vpipe::test
