#include "mux/playlist.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string_view>

#include "ffmpeg.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kSegment = "#EXTINF:";  // RFC 8216, 4.3.2.1 and 4.3.3.1
constexpr std::string_view kLongest = "#EXT-X-TARGETDURATION:";

/// Replaces the number that follows the last `tag`.
void set_number(std::string& playlist, std::string_view tag, double value, int decimals) {
  if (playlist.rfind(tag) == std::string::npos) return;
  const auto start = playlist.rfind(tag) + tag.size();
  std::array<char, 64> text{};
  std::to_chars(text.data(), &text.back(), value, std::chars_format::fixed, decimals);
  playlist.replace(start, playlist.find_first_of(",\n", start) - start, text.data());
}

/// A playlist holds URLs, which browsers decode and FFmpeg does not. So its segments' names need no escaping,
/// and a checksum keeps apart those that lost characters.
std::string url_safe(const std::string& name) {
  std::string safe = name;
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-' && c != '.'); }, '_');
  return safe == name ? name : safe + "-" + checksum_of(name);
}

}  // namespace

std::string segment_prefix(const std::filesystem::path& playlist) {
  return url_safe(playlist.stem()) + ".hls";
}

std::string with_length(const std::string& playlist, double seconds) {
  double last = seconds;
  double longest = 1;
  for (auto at = playlist.find(kSegment); at != playlist.rfind(kSegment);
       at = playlist.find(kSegment, at + 1)) {
    double length = 0;
    std::from_chars(&playlist[at + kSegment.size()], &playlist.back(), length);
    last -= length;
    longest = std::max(longest, length);
  }
  std::string result = playlist;
  set_number(result, kSegment, std::max(last, 0.001), 6);
  set_number(result, kLongest, std::round(std::max(longest, last)), 0);
  return result;
}

}  // namespace vpipe::io
