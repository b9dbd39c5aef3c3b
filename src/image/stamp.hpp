#pragma once

// What defines the drawing of `Frame::stamp`, for its kernel and its CPU twin alike.

#include <cstdint>
#include <string_view>

#include "src/image/sample.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

inline constexpr int kGlyphColumns = 5;
inline constexpr int kGlyphRows = 7;
inline constexpr int kGlyphAdvance = kGlyphColumns + 1;

inline constexpr std::string_view kFontCharacters = "0123456789-+:. ";

/// The glyphs of those characters stand side by side, a column apart.
inline constexpr std::string_view kFontRows[kGlyphRows] = {
    ".###. ..#.. .###. ####. #..#. ##### .###. ##### .###. .###. ..... ..... ..... ..... .....",
    "#...# .##.. #...# ....# #..#. #.... #.... ....# #...# #...# ..... ..#.. ..#.. ..... .....",
    "#...# #.#.. ....# ....# #..#. #.... #.... ...#. #...# #...# ..... ..#.. ..#.. ..... .....",
    "#...# ..#.. ..##. .###. ##### ####. ####. ...#. .###. .#### .###. ##### ..... ..... .....",
    "#...# ..#.. .#... ....# ...#. ....# #...# ..#.. #...# ....# ..... ..#.. ..#.. ..... .....",
    "#...# ..#.. #.... ....# ...#. ....# #...# ..#.. #...# ....# ..... ..#.. ..#.. .##.. .....",
    ".###. ##### ##### ####. ...#. ####. .###. ..#.. .###. .###. ..... ..... ..... .##.. .....",
};

/// The same as bits: each glyph's columns, with the top dot in the lowest bit.
struct Font {
  std::uint8_t columns[kFontCharacters.size()][kGlyphColumns] = {};

  constexpr Font() {
    for (std::size_t glyph = 0; glyph < kFontCharacters.size(); ++glyph) {
      for (int x = 0; x < kGlyphColumns; ++x) {
        for (int y = 0; y < kGlyphRows; ++y)
          columns[glyph][x] |= kFontRows[y][kGlyphAdvance * glyph + x] == '#' ? 1 << y : 0;
      }
    }
  }
};

inline constexpr Font kFont;

/// White text in a black box, which shows on any scene. The box covers the picture's top left corner.
struct Stamp {
  static constexpr int kMostCharacters = std::tuple_size_v<decltype(Frame::stamp)>;

  int width = 0;  ///< Of the box. Both are even and within the picture, and 0 if there is no text.
  int height = 0;
  int dot = 0;           ///< The side of one of the font's dots, in pixels.
  DeepSample black = 0;  ///< These three have the stream's depth.
  DeepSample white = 0;
  DeepSample chroma = 0;
  std::uint8_t length = 0;
  std::uint8_t glyphs[kMostCharacters] = {};

  /// The text has a margin of one dot.
  [[nodiscard]] constexpr DeepSample luma_at(const Font& font, int x, int y) const {
    const int column = x / dot - 1;
    const int row = y / dot - 1;
    const int character = column / kGlyphAdvance;
    const int across = column % kGlyphAdvance;
    if (column < 0 || row < 0 || character >= length || across == kGlyphColumns) return black;
    return (font.columns[glyphs[character]][across] >> row & 1) != 0 ? white : black;
  }
};

inline bool has_stamp(const Frame& frame) {
  return frame.stamp[0] != '\0';
}

/// Throws `UsageError` for a character that the font lacks.
void check_stamp(const Frame& frame);

/// The frame must have passed `check_stamp`.
Stamp stamp_of(const Frame& frame, const VideoFormat& video);

}  // namespace vpipe
