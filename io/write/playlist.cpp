#include "io/write/playlist.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <string_view>
#include <utility>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_text.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kTargetTag = "#EXT-X-TARGETDURATION:";
constexpr std::string_view kMediaSequenceTag = "#EXT-X-MEDIA-SEQUENCE:";
constexpr std::string_view kBreakSequenceTag = "#EXT-X-DISCONTINUITY-SEQUENCE:";
constexpr std::string_view kIndependentTag = "#EXT-X-INDEPENDENT-SEGMENTS";
constexpr std::string_view kOnDemandTag = "#EXT-X-PLAYLIST-TYPE:VOD";
constexpr std::string_view kBreakTag = "#EXT-X-DISCONTINUITY";
constexpr std::string_view kDateTag = "#EXT-X-PROGRAM-DATE-TIME:";
constexpr std::string_view kDurationTag = "#EXTINF:";
constexpr std::string_view kMarkComment = "#vpipe:";
constexpr std::string_view kHeaderTag = "#EXT-X-MAP:URI=\"";
constexpr std::string_view kHeaderMarkComment = "#vpipe-map:";
constexpr std::string_view kEndTag = "#EXT-X-ENDLIST";

constexpr std::array kPartExtensions{".ts", ".m4s", ".mp4"};  // In the order of `HlsPart`.

template <class Number>
void read_tag(std::string_view line, std::string_view tag, Number& number) {
  if (line.starts_with(tag)) std::from_chars(line.begin() + tag.size(), line.end(), number);
}

}  // namespace

/// A playlist holds URLs, which browsers decode and FFmpeg does not. So its segments' names need no escaping,
/// and a checksum keeps apart those that lost characters.
std::string url_safe(const std::string& name) {
  std::string safe = name;
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-' && c != '.'); }, '_');
  return safe == name ? name : safe + "-" + checksum_of(name);
}

Playlist Playlist::read(const std::filesystem::path& path) {
  Playlist playlist{.is_independent = false};
  if (text_of_file(path, 7) != "#EXTM3U") return playlist;
  std::ifstream lines(path);
  Segment next;
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    read_tag(line, kTargetTag, playlist.target_seconds);
    read_tag(line, kMediaSequenceTag, playlist.media_sequence);
    read_tag(line, kBreakSequenceTag, playlist.discontinuity_sequence);
    read_tag(line, kDurationTag, next.seconds);
    playlist.is_independent |= line == kIndependentTag;
    playlist.is_on_demand |= line == kOnDemandTag;
    playlist.has_ended |= line == kEndTag;
    next.follows_a_break |= line == kBreakTag;
    if (line.starts_with(kDateTag)) next.date = line.substr(kDateTag.size());
    if (line.starts_with(kMarkComment)) next.mark = line.substr(kMarkComment.size());
    if (line.starts_with(kHeaderMarkComment)) next.header_mark = line.substr(kHeaderMarkComment.size());
    if (line.starts_with(kHeaderTag))
      next.header = line.substr(kHeaderTag.size(), line.find('"', kHeaderTag.size()) - kHeaderTag.size());
    if (line.empty() || line.starts_with('#')) continue;
    next.name = line;
    playlist.segments.push_back(
        std::exchange(next, {.header = next.header, .header_mark = next.header_mark}));
  }
  return playlist;
}

std::string Playlist::text() const {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const bool has_headers = !segments.empty() && !segments.front().header.empty();
  text << "#EXTM3U\n#EXT-X-VERSION:" << (has_headers ? 6 : 3) << '\n'
       << kTargetTag << target_seconds << '\n'
       << kMediaSequenceTag << media_sequence << '\n';
  if (is_on_demand) text << kOnDemandTag << '\n';
  if (!is_on_demand) text << kBreakSequenceTag << discontinuity_sequence << '\n';
  if (is_independent) text << kIndependentTag << '\n';
  for (std::string header; const Segment& segment : segments) {
    if (segment.follows_a_break) text << kBreakTag << '\n';
    if (std::exchange(header, segment.header) != segment.header) {
      if (!segment.header_mark.empty()) text << kHeaderMarkComment << segment.header_mark << '\n';
      text << kHeaderTag << header << "\"\n";
    }
    if (!segment.date.empty()) text << kDateTag << segment.date << '\n';
    if (!segment.mark.empty()) text << kMarkComment << segment.mark << '\n';
    text << kDurationTag << std::fixed << std::setprecision(6) << segment.seconds << ",\n"
         << segment.name << '\n';
  }
  if (has_ended) text << kEndTag << '\n';
  return text.str();
}

double Playlist::seconds() const {
  double sum = 0;
  for (const Segment& segment : segments) sum += segment.seconds;
  return sum;
}

Playlist::Segment Playlist::pop_front() {
  Segment first = std::move(segments.front());
  segments.pop_front();
  ++media_sequence;
  discontinuity_sequence += first.follows_a_break ? 1 : 0;
  return first;
}

std::string segment_name(const std::filesystem::path& playlist, std::int64_t number, HlsPart part) {
  return url_safe(playlist.stem()) + ".hls" + std::to_string(number) +
         kPartExtensions.at(static_cast<std::size_t>(part));
}

std::optional<std::int64_t> segment_number(const std::filesystem::path& playlist, const std::string& name) {
  const auto digits = name.rfind(".hls");
  if (digits == std::string::npos) return std::nullopt;
  std::uint32_t number = 0;
  read_tag(std::string_view(name).substr(digits), ".hls", number);
  for (const HlsPart part : {HlsPart::transport_stream, HlsPart::fragment, HlsPart::header}) {
    if (segment_name(playlist, number, part) == name) return number;
  }
  return std::nullopt;
}

}  // namespace vpipe::io
