#include <array>

#include "vpipe/error.hpp"
#include "vpipe/io/reader.hpp"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
}

namespace vpipe::io {

Rgb color_named(const std::string& name) {
  std::string text = name;
  if (text.size() == 4 && text[0] == '#') text = {'#', text[1], text[1], text[2], text[2], text[3], text[3]};
  if (av_strcasecmp(text.c_str(), "grey") == 0) text = "gray";
  const bool is_random =
      av_strcasecmp(text.c_str(), "random") == 0 || av_strcasecmp(text.c_str(), "bikeshed") == 0;
  std::array<std::uint8_t, 4> rgba{};
  if (is_random || av_parse_color(rgba.data(), text.c_str(), -1, nullptr) < 0 || rgba[3] != 255)
    throw UsageError("a background is an opaque colour, such as black or #336699, not '" + name + "'");
  return {rgba[0], rgba[1], rgba[2]};
}

}  // namespace vpipe::io
