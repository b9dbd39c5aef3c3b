#include "vpipe/io/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

extern "C" {
#include <libavutil/parseutils.h>
}

#include "io/base/ffmpeg.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr double kLargestAmount = 1e18;  // Only so that it converts: `validate` has the ranges.

/// Reads lower-case text from left to right, and passes over the spaces between its parts.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(plain_word(text)) {}

  [[nodiscard]] bool is_done() const { return at_ == text_.size(); }

  template <class Number = double>
  std::optional<Number> number() {
    Number value{};
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
    move_to(end - text_.data());
    return value;
  }

  /// Takes the first of `words` that comes next.
  bool take(std::initializer_list<std::string_view> words) {
    const auto* found = std::ranges::find_if(
        words, [&](std::string_view word) { return std::string_view(text_).substr(at_).starts_with(word); });
    if (found != words.end()) move_to(at_ + found->size());
    return found != words.end();
  }

  /// k, M, G, T or their binary kin; 1 if none comes next.
  double multiplier() {
    int power = 0;
    for (const auto& [short_form, long_form] :
         {std::pair("k", "kilo"), {"m", "mega"}, {"g", "giga"}, {"t", "tera"}}) {
      ++power;
      if (take({long_form, short_form})) return std::pow(take({"i"}) ? 1024 : 1000, power);
    }
    return 1;
  }

 private:
  void move_to(std::size_t at) { at_ = std::min(text_.find_first_not_of(' ', at), text_.size()); }

  std::string text_;
  std::size_t at_ = 0;
};

[[noreturn]] void refuse_value(const std::string& option, const char* wanted, std::string_view text) {
  throw UsageError(option + " takes " + wanted + ", not '" + std::string(text) + "'");
}

/// A capital B is the sign of bytes, but is often typed for bits. In BPS and Bit it is only a capital.
bool may_mean_bytes(std::string_view text) {
  const std::string plain = plain_word(text);
  const bool has_capital =
      text.find('B') != std::string_view::npos && text.find("BPS") == std::string_view::npos;
  return plain.find("byte") != std::string::npos || (has_capital && plain.find("bit") == std::string::npos);
}

std::optional<double> seconds_in_unit(Scanner& scanner) {
  if (scanner.take({"milliseconds", "millisecond", "msec", "ms"})) return 0.001;
  if (scanner.take({"seconds", "second", "secs", "sec", "s"})) return 1;
  if (scanner.take({"minutes", "minute", "mins", "min", "m"})) return 60;
  if (scanner.take({"hours", "hour", "hrs", "hr", "h"})) return 3600;
  if (scanner.take({"days", "day", "d"})) return 86'400;
  return std::nullopt;
}

/// M:SS or H:MM:SS, after its first number and colon.
std::optional<double> rest_of_clock_time(double first, Scanner& scanner) {
  double time = first;
  for (int colons = 1; colons <= 2; ++colons) {
    const auto part = scanner.number();
    if (!part || *part < 0 || *part >= 60 || std::signbit(time) || time != std::floor(time)) break;
    time = 60 * time + *part;
    if (scanner.is_done()) return time;
    if (!scanner.take({":"})) break;
  }
  return std::nullopt;
}

std::optional<double> scan_seconds(Scanner scanner) {
  auto count = scanner.number();
  if (!count || scanner.is_done()) return count;
  if (scanner.take({":"})) return rest_of_clock_time(*count, scanner);
  double total = 0;
  for (double larger = INFINITY; count && *count >= 0; count = scanner.number()) {
    const auto unit = seconds_in_unit(scanner);
    if (!unit || *unit >= std::exchange(larger, *unit)) break;
    total += *count * *unit;
    if (scanner.is_done()) return total;
  }
  return std::nullopt;
}

Rational rate_of_decimal(const std::string& option, double rate) {
  if (rate < 0.001 || rate > 10'000) throw UsageError(option + " must be from 0.001 to 10000");
  const auto whole = static_cast<int>(std::lround(rate));
  if (whole >= 24 && whole % 6 == 0 && std::abs(rate - whole / 1.001) < 0.005) return {1000 * whole, 1001};
  const auto thousandths = static_cast<int>(std::lround(1000 * rate));
  const int divisor = std::gcd(thousandths, 1000);
  return {thousandths / divisor, 1000 / divisor};
}

bool ends_as_a_rate(Scanner& scanner) {
  scanner.take({"fps", "frames/s", "f/s", "hz", "p"});
  return scanner.is_done();
}

}  // namespace

std::string plain_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string word(text.substr(0, text.find_last_not_of(" \t") + 1));
  for (char& letter : word) letter = static_cast<char>(av_tolower(letter));
  return word;
}

std::int64_t parse_bits(const std::string& option, std::string_view text) {
  Scanner scanner(text);
  const double number = scanner.number().value_or(0);
  const double bits = number * scanner.multiplier();
  if (scanner.take({"bytes", "byte", "bits", "bit", "b"})) scanner.take({"ps", "/sec", "/s"});
  if (!scanner.is_done() || bits < 1 || bits > kLargestAmount)
    refuse_value(option, "a number of bits above 0, as in 4M, 2.5Mbps, 800k or 4000000", text);
  if (may_mean_bytes(text)) {
    throw UsageError(option + " counts bits, and '" + std::string(text) +
                     "' may mean bytes, which are 8 times as much; write as in 4Mbps or 4Mbit");
  }
  return std::llround(bits);
}

std::int64_t parse_bytes(const std::string& option, std::string_view text) {
  Scanner scanner(text);
  const double number = scanner.number().value_or(0);
  const double bytes = number * scanner.multiplier();
  scanner.take({"bytes", "byte", "b"});
  if (!scanner.is_done() || bytes < 1 || bytes > kLargestAmount)
    refuse_value(option, "a number of bytes, as in 500M, 20G or 1T", text);
  return std::llround(bytes);
}

double parse_seconds(const std::string& option, std::string_view text) {
  const auto seconds = scan_seconds(Scanner(text));
  if (!seconds || !std::isfinite(*seconds))
    refuse_value(option, "a number of seconds, or a time as in 60s, 500ms, 2min or 1:30", text);
  return *seconds;
}

Rational parse_rate(const std::string& option, std::string_view text) {
  constexpr std::pair<std::string_view, Rational> kNamed[] = {
      {"ntsc", {30'000, 1001}}, {"pal", {25, 1}}, {"film", {24, 1}}, {"ntsc-film", {24'000, 1001}}};
  for (const auto& [name, rate] : kNamed) {
    if (plain_word(text) == name) return rate;
  }
  Scanner fraction(text);
  if (const auto num = fraction.number<int>(); num && fraction.take({"/", ":"})) {
    if (const auto den = fraction.number<int>(); den && ends_as_a_rate(fraction)) return {*num, *den};
  }
  Scanner decimal(text);
  const auto rate = decimal.number();
  if (rate && decimal.take({"i"}) && decimal.is_done())
    throw UsageError(option + " counts frames, and '" + std::string(text) +
                     "' may mean fields; write as in 25fps");
  if (!rate || !ends_as_a_rate(decimal))
    refuse_value(option, "a number of frames a second, as in 30, 29.97fps or 30000/1001", text);
  return rate_of_decimal(option, *rate);
}

Size parse_size(const std::string& option, std::string_view text) {
  Scanner scanner(text);
  const auto side = [&] {
    const int pixels = scanner.number<int>().value_or(0);
    return pixels == -1 || pixels == -2 ? 0 : pixels;
  };
  const int first = side();
  const Size size = scanner.take({"x", ":", "*", "\u00d7"}) ? Size{first, side()}
                    : scanner.take({"p"})                   ? Size{0, first}
                                                            : Size{};
  if (!scanner.is_done() || (size.width == 0 && size.height == 0))
    refuse_value(option, "WxH, as in 1280x720", text);
  return size;
}

Scaling parse_scaling(const std::string& option, std::string_view text) {
  const Size size = parse_size(option, text);
  return plain_word(text).ends_with('p') ? Scaling{.short_side = size.height} : Scaling{size};
}

std::vector<Rendition> parse_ladder(const std::string& option, std::string_view text) {
  std::vector<Rendition> ladder;
  for (std::size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
    end = std::min(text.find(',', at), text.size());
    const std::string_view rung = text.substr(at, end - at);
    const std::size_t colon = rung.find_first_of(":@");
    if (rung.substr(0, colon).find_first_of("pPxX") == std::string_view::npos)
      refuse_value(option, "sizes with their rates, as in 1080p:6M,720p:3M", text);
    Rendition& added =
        ladder.emplace_back(Rendition{.scaling = parse_scaling(option, rung.substr(0, colon))});
    const auto side = [](int pixels) { return pixels != 0 ? std::to_string(pixels) : ""; };
    const auto [size, short_side, fit] = added.scaling;
    added.name = short_side != 0 ? side(short_side) + "p" : side(size.width) + "x" + side(size.height);
    if (colon != std::string_view::npos) added.bitrate = parse_bits(option, rung.substr(colon + 1));
  }
  for (const std::vector<Rendition> plain = ladder; Rendition & rung : ladder) {
    if (rung.bitrate && std::ranges::count(plain, rung.name, &Rendition::name) > 1)
      rung.name += "-" + std::to_string(*rung.bitrate / 1000) + "k";
  }
  return ladder;
}

Region parse_region(const std::string& option, std::string_view text) {
  Scanner scanner(text);
  const auto after = [&](std::initializer_list<std::string_view> signs) {
    return scanner.take(signs) ? scanner.number<int>().value_or(-1) : -1;
  };
  Region region{{scanner.number<int>().value_or(0), after({"x", ":", "*", "\u00d7"})}};
  if (!scanner.is_done()) region = {region.size, after({"+", ":"}), after({"+", ":"})};
  if (!scanner.is_done() || std::min(region.size.width, region.size.height) < 1 ||
      std::min(region.left.value_or(0), region.top.value_or(0)) < 0)
    refuse_value(option, "WxH+X+Y, as in 640x360+100+50, or WxH for the middle", text);
  return region;
}

Size parse_source_size(const std::string& option, std::string_view text) {
  const Size size = parse_size(option, text);
  const auto wide = {720, 1080, 1440, 2160};
  const bool is_wide = plain_word(text).ends_with('p') && std::ranges::count(wide, size.height) != 0;
  return is_wide ? Size{size.height * 16 / 9, size.height} : size;
}

Preset parse_preset(const std::string& option, std::string_view text) {
  for (const auto& [name, preset] : kPresetNames) {
    if (plain_word(text) == name) return preset;
  }
  for (std::size_t i = 0; i < kNvencPresets.size(); ++i) {
    if (plain_word(text) == "p" + std::to_string(i + 1)) return kNvencPresets[i];
  }
  refuse_value(option, "ultrafast|fast|medium|slow, another of x264's presets, or NVENC's p1 to p7", text);
}

Standard parse_codec(const std::string& option, std::string_view text) {
  const std::string word = plain_word(text);
  if (word == "h264" || word == "h.264" || word == "avc") return Standard::h264;
  if (word == "hevc" || word == "h265" || word == "h.265") return Standard::hevc;
  refuse_value(option, "h264|hevc", text);
}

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
