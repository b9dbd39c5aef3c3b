// A finished playlist, and its segments.

#include <algorithm>
#include <cmath>
#include <set>

#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/files/written_files.hpp"
#include "io/mux/video_track.hpp"
#include "io/write/playlist.hpp"
#include "io/write/segments.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr double kOnDemandSegmentSeconds = 6;

/// Only a segment that the playlist lists as we wrote it goes when the playlist is replaced.
std::set<fs::path> own_segments_of(const fs::path& playlist) {
  std::set<fs::path> own;
  const auto consider = [&](const std::string& name, const std::string& mark) {
    const fs::path path = playlist.parent_path() / name;
    if (segment_number(playlist, name) && !mark.empty() && fingerprint_of(path) == mark &&
        !InputGuard::covers(path))
      own.insert(path);
  };
  for (const Playlist::Segment& segment : Playlist::read(playlist).segments) {
    consider(segment.name, segment.mark);
    consider(segment.header, segment.header_mark);
  }
  return own;
}

class HlsFiles final : public VideoFiles {
 public:
  HlsFiles(const std::string& path, const Container& container, std::int64_t length)
      : VideoFiles(length),
        path_(path),
        codec_(container.codec),
        playlist_file_(path),
        earlier_(own_segments_of(path)) {
    if (container.is_fragmented_hls()) {
      header_path_ = free_path(HlsPart::header);
      header_.emplace(header_path_);
    }
    add_segment();
  }

  OutputFile& header_file() override { return header_ ? *header_ : file(); }

  std::int64_t close(std::int64_t end) override {
    end_segment(end);
    if (header_) close_header();
    playlist_file_.write(playlist_.text());
    playlist_file_.close();
    return tally_.bytes = VideoFiles::close(end) + playlist_file_.size() + (header_ ? header_->size() : 0);
  }

  void publish(bool is_whole) override {
    if (!is_whole && is_taken(path_)) return publish_beside();
    for (OutputFile& segment : files_) segment.publish();
    if (header_) header_->publish();
    playlist_file_.publish();
    earlier_.erase(header_path_);
    for (const Playlist::Segment& segment : playlist_.segments)
      earlier_.erase(path_.parent_path() / segment.name);
    std::error_code ignored;
    for (const fs::path& stale : earlier_) fs::remove(stale, ignored);
    tally_.path = path_;
    tally_.peak_bitrate = peak_bitrate();
    if (is_whole && observer) observer(tally_);
  }

 private:
  void open_segment(const Packet& key) override {
    end_segment(key.pts);
    playlist_.is_independent &= is_idr(key.data, codec_);
    add_segment();
  }

  /// RFC 8216, 4.1: the highest of any run of segments that lasts from half to one and a half of the target.
  /// So a very short last segment does not count alone.
  [[nodiscard]] std::int64_t peak_bitrate() const {
    double peak = 8.0 * static_cast<double>(tally_.bytes) / playlist_.seconds();
    auto first = files_.begin();
    for (std::size_t i = 0; i < playlist_.segments.size(); ++i, ++first) {
      double bits = 0;
      double seconds = 0;
      auto file = first;
      for (std::size_t j = i; j < playlist_.segments.size(); ++j, ++file) {
        bits += 8.0 * static_cast<double>(file->size());
        seconds += playlist_.segments[j].seconds;
        if (seconds > 1.5 * playlist_.target_seconds) break;
        if (seconds >= 0.5 * playlist_.target_seconds) peak = std::max(peak, bits / seconds);
      }
    }
    return std::llround(std::ceil(peak));
  }

  /// It passes over the numbers that other files have.
  fs::path free_path(HlsPart part) {
    for (;; ++number_) {
      fs::path path = path_.parent_path() / segment_name(path_, number_, part);
      if (earlier_.contains(path) || !is_taken(path)) return path;
    }
  }

  fs::path next_path() {
    fs::path path = free_path(header_ ? HlsPart::fragment : HlsPart::transport_stream);
    ++number_;
    return path;
  }

  void close_header() {
    header_file().close();
    const std::string mark = fingerprint_of(header_file().temporary_path());
    for (Playlist::Segment& segment : playlist_.segments) {
      segment.header = header_path_.filename();
      segment.header_mark = mark;
    }
  }

  void add_segment() {
    const fs::path path = next_path();
    files_.emplace_back(path);
    playlist_.segments.push_back({path.filename()});
  }

  void end_segment(std::int64_t end) {
    const double seconds =
        std::max(static_cast<double>(end - std::exchange(start_, end)) / kPtsPerSecond, 0.001);
    playlist_.segments.back().seconds = seconds;
    playlist_.segments.back().mark = fingerprint_of(file().temporary_path());
    playlist_.target_seconds = std::max(playlist_.target_seconds, static_cast<int>(std::lround(seconds)));
  }

  void publish_beside() {
    const fs::path wanted = std::exchange(path_, part_name(path_));
    earlier_.clear();
    number_ = 0;
    if (header_) {
      header_path_ = free_path(HlsPart::header);
      header_->publish_as(header_path_);
    }
    for (auto listed = playlist_.segments.begin(); OutputFile & segment : files_) {
      const fs::path path = next_path();
      segment.publish_as(path);
      listed->header = header_path_.filename();
      listed++->name = path.filename();
    }
    OutputFile part(path_);
    part.write(playlist_.text());
    part.publish();
    log_part(wanted, path_);
  }

  fs::path path_;
  Standard codec_;
  OutputFile playlist_file_;
  std::optional<OutputFile> header_;  ///< Only segments of fragmented MP4 have one.
  fs::path header_path_;
  std::set<fs::path> earlier_;
  Playlist playlist_{.is_on_demand = true, .has_ended = true};
  std::int64_t number_ = 0;
  std::int64_t start_ = 0;  ///< The start of the segment that is being written.
};

}  // namespace

std::unique_ptr<VideoFiles> hls_files(const std::string& path, const Container& container,
                                      const WriterOptions& options) {
  return std::make_unique<HlsFiles>(path, container,
                                    segment_length_of(options.segment_s.value_or(kOnDemandSegmentSeconds)));
}

}  // namespace vpipe::io
