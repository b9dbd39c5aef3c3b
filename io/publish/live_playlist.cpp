#include "io/publish/live_playlist.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "io/base/ffmpeg.hpp"
#include "io/base/time.hpp"
#include "io/files/links.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kListedSegments = 10;
constexpr int kFewestTargetsListed = 3;  // 6.2.2

}  // namespace

LivePlaylist::LivePlaylist(fs::path path, int target_seconds, bool keeps_all, bool is_fragmented)
    : path_(std::move(path)),
      keeps_all_(keeps_all),
      part_(is_fragmented ? HlsPart::fragment : HlsPart::transport_stream),
      written_(folder_of(path_) / (".vpipe-hls-" + checksum_of(path_.filename()))),
      playlist_{.target_seconds = target_seconds} {
  take_over(Playlist::read(path_));
  // A cache may hold a segment that has been deleted, so the numbers go on.
  for (const WrittenFiles::Entry& entry : written_.entries())
    number_ = std::max(number_, segment_number(path_, entry.name).value_or(-1) + 1);
}

fs::path LivePlaylist::path_of(const std::string& name) const {
  return path_.parent_path() / name;
}

void LivePlaylist::take_over(Playlist earlier) {
  longest_seconds_ = earlier.seconds();
  const auto is_ours = [&](const Playlist::Segment& segment) {
    return written_.owns(path_of(segment.name)) &&
           (part_ == HlsPart::fragment ? !segment.header.empty() && written_.owns(path_of(segment.header))
                                       : segment.header.empty());
  };
  const bool goes_on = !earlier.has_ended && earlier.target_seconds == playlist_.target_seconds &&
                       std::ranges::all_of(earlier.segments, is_ours) && !keeps_all_;
  while (!goes_on && !earlier.segments.empty()) earlier.pop_front();
  playlist_.media_sequence = earlier.media_sequence;
  playlist_.discontinuity_sequence = earlier.discontinuity_sequence;
  playlist_.segments = std::move(earlier.segments);
}

std::int64_t LivePlaylist::clock() const {
  const std::string mark = playlist_.segments.empty() ? "" : playlist_.segments.back().mark;
  std::int64_t time = 0;
  std::from_chars(mark.data(), mark.data() + mark.size(), time);
  return std::clamp<std::int64_t>(time, 0, kForever);
}

fs::path LivePlaylist::next_path() {
  while (is_taken(path_of(segment_name(path_, number_, part_)))) ++number_;
  return path_of(segment_name(path_, number_, part_));
}

fs::path LivePlaylist::next_header_path() const {
  std::int64_t number = number_;
  while (is_taken(path_of(segment_name(path_, number, HlsPart::header)))) ++number;
  return path_of(segment_name(path_, number, HlsPart::header));
}

void LivePlaylist::adopt(const fs::path& file) {
  if (!keeps_all_) written_.record(file, false);
}

void LivePlaylist::add(Playlist::Segment segment, std::int64_t clock) {
  segment.mark = std::to_string(clock);
  ++number_;
  const fs::path path = path_of(segment.name);
  adopt(path);
  Playlist next = playlist_;
  segment.follows_a_break &= !next.segments.empty() || next.media_sequence > 0;
  const bool waits = to_microseconds(segment.seconds) < shortest_last_segment() - kMillisecond;
  next.segments.push_back(std::move(segment));
  if (waits) {
    playlist_ = std::move(next);
    return;
  }
  while (!keeps_all_ && next.segments.size() > kListedSegments &&
         next.seconds() - next.segments.front().seconds >= kFewestTargetsListed * next.target_seconds)
    next.pop_front();
  try {
    save(next);
  } catch (const std::exception&) {
    written_.remove(path);
    throw;
  }
  playlist_ = std::move(next);
  longest_seconds_ = std::max(longest_seconds_, playlist_.seconds());
  let_unlisted_go();
}

/// A segment stays for its own length and that of the longest playlist that has listed it (6.2.2).
void LivePlaylist::let_unlisted_go() {
  const std::int64_t due = now_us() + to_microseconds(longest_seconds_ + playlist_.target_seconds + 0.5);
  for (const WrittenFiles::Entry& entry : written_.entries()) {
    const auto needs_it = [&](const Playlist::Segment& segment) {
      return segment.name == entry.name || segment.header == entry.name;
    };
    if (std::ranges::none_of(playlist_.segments, needs_it)) leaving_.emplace(written_.path_of(entry), due);
  }
}

void LivePlaylist::end() {
  playlist_.has_ended = true;
  if (!playlist_.segments.empty()) save(playlist_);
}

void LivePlaylist::sweep() {
  std::erase_if(leaving_, [&](const auto& segment) {
    const bool is_due = now_us() >= segment.second;
    if (is_due) written_.remove(segment.first);
    return is_due;
  });
}

void LivePlaylist::save(const Playlist& playlist) const {
  OutputFile file(path_);
  file.write(playlist.text());
  file.publish();
}

}  // namespace vpipe::io
