// Segments that each stand alone. A stored input gives the same names on each run, and replaces its own.

#include <sys/stat.h>

#include <regex>
#include <set>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/base/url.hpp"
#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/files/still_names.hpp"
#include "io/files/written_files.hpp"
#include "io/write/segments.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/io/names.hpp"

extern "C" {
#include <libavutil/time.h>
}

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

/// The time of day of a stored input's first frame, in microseconds since 1970. Empty for a pipe or a stream.
std::optional<std::int64_t> stored_since(const std::string& input) {
  const std::string path = local_name(input);
  if (has_scheme(input, "http,https") || is_image_pattern(path)) return 0;
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return std::int64_t{file.st_mtime} * kPtsPerSecond;
}

class SegmentNames {
 public:
  SegmentNames(const std::string& pattern, const std::string& input)
      : stored_since_(stored_since(input)), start_(stored_since_.value_or(av_gettime())), pattern_(pattern) {
    static const std::regex fields("(%[-_^#0-9]*[A-Za-z]|%%|[^%])*");
    if (!std::regex_match(pattern, fields))
      throw UsageError("with `segment_s`, a % in " + pattern +
                       " starts a time or a number; write %% for the sign itself");
    static const std::regex number("(%%|[^%])*%0[0-9]d(%%|[^%])*");
    is_numbered_ =
        std::regex_match(pattern_.filename().string(), number) || (stored_since_ && !holds_a_time(pattern));
    if (is_numbered_ && !holds_a_time(pattern)) pattern_ = with_suffix(pattern, "-%04d");
    if (!is_numbered_) pattern_ = time_pattern(pattern, true);
  }

  [[nodiscard]] fs::path name(int number, std::int64_t pts) const {
    if (!is_numbered_) return name_at(pattern_, start_ + pts);
    return (pattern_.has_parent_path() ? name_at(pattern_.parent_path(), start_ + pts) : "") /
           image_name(pattern_.filename(), number);
  }

  /// Runs whose first segments have the same name share one list. What a pipe gave cannot be made again, so
  /// its segments are not listed, and are never replaced.
  [[nodiscard]] std::optional<WrittenFiles> written_files() const {
    if (!stored_since_) return std::nullopt;
    const fs::path folder = fixed_folder(pattern_);
    return WrittenFiles(
        folder / (".vpipe-segments-" +
                  checksum_of(name(0, 0).lexically_normal().lexically_relative(folder.lexically_normal()))));
  }

 private:
  std::optional<std::int64_t> stored_since_;
  std::int64_t start_;
  fs::path pattern_;
  bool is_numbered_ = false;
};

class SegmentFiles final : public VideoFiles {
 public:
  SegmentFiles(const std::string& pattern, const WriterOptions& options)
      : VideoFiles(segment_length_of(options.segment_s.value())),
        makes_folders_(pattern.find('%') != std::string::npos),
        names_(pattern, options.input),
        written_(names_.written_files()) {
    add_segment(0);
  }

  void publish(bool is_whole) override {
    if (is_whole) keep_tally();
    if (!is_whole) tallies_.clear();
    const bool replaces = written_ && !written_->entries().empty();
    auto path = paths_.begin();
    if (!is_whole && replaces) {
      log_part(paths_.front(), part_name(paths_.front()).string() + " and the segments after it");
      for (OutputFile& segment : files_) segment.publish_as(part_name(*path++));
      return;
    }
    for (OutputFile& segment : files_) {
      segment.publish();
      if (written_) written_->record(*path++, false);
    }
    for (const WrittenVideo& segment : tallies_) observer(segment);
    if (!replaces) return;
    for (const WrittenFiles::Entry& entry : std::deque(written_->entries())) {
      if (!used_.contains(written_->path_of(entry).lexically_normal()))
        written_->remove(written_->path_of(entry));
    }
  }

 private:
  void open_segment(const Packet& key) override {
    keep_tally();
    add_segment(key.pts);
  }

  void keep_tally() {
    if (observer) tallies_.push_back(take_tally(paths_.back(), std::ssize(paths_) - 1));
  }

  void add_segment(std::int64_t pts) {
    const fs::path wanted = names_.name(static_cast<int>(paths_.size()), pts);
    const auto is_free = [&](const fs::path& path) {
      return !used_.contains(path.lexically_normal()) &&
             (!is_taken(path) || (written_ && written_->owns(path)));
    };
    fs::path path = wanted;
    for (int number = 1; !is_free(path); ++number) path = with_suffix(wanted, std::to_string(-number));
    if (std::error_code ignored; makes_folders_) fs::create_directories(path.parent_path(), ignored);
    files_.emplace_back(path);
    paths_.push_back(path);
    used_.insert(path.lexically_normal());
  }

  bool makes_folders_;
  SegmentNames names_;
  std::optional<WrittenFiles> written_;
  std::vector<fs::path> paths_;
  std::set<fs::path> used_;
  std::vector<WrittenVideo> tallies_;
};

}  // namespace

std::unique_ptr<VideoFiles> segment_files(const std::string& pattern, const WriterOptions& options) {
  return std::make_unique<SegmentFiles>(pattern, options);
}

std::optional<std::string> earlier_segment(const std::string& pattern, const WriterOptions& options) {
  const auto written_files = SegmentNames(pattern, options.input).written_files();
  if (!written_files || written_files->entries().empty()) return std::nullopt;
  return written_files->path_of(written_files->entries().front()).lexically_normal();
}

}  // namespace vpipe::io
