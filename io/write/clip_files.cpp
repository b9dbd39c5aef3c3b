// Clips, each of which takes its name as soon as it is whole. Nothing is remembered of them but on the disk.

#include <spdlog/fmt/fmt.h>

#include <string_view>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/files/written_files.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kClipPlaceholder = "{clip}";

/// Segments of the same names have the same list.
fs::path list_of_clips(const ClipName& names) {
  const fs::path first = names.of(0);
  return folder_of(first) / (".vpipe-segments-" + checksum_of(first.filename()));
}

class ClipFiles final : public VideoFiles {
 public:
  ClipFiles(const std::string& pattern, std::optional<std::int64_t> length)
      : VideoFiles(length), names_(pattern), list_(list_of_clips(names_)), has_earlier_(is_taken(list_)) {
    files_.emplace_back(names_.of(0));
  }

  std::int64_t close(std::int64_t end) override { return published_bytes_ + VideoFiles::close(end); }

  void publish(bool is_whole) override {
    if (!is_whole) return file().publish_part();
    publish_clip();
    if (has_earlier_) remove_stale_clips();
  }

 private:
  void open_segment(const Packet& /*key*/) override {
    publish_clip();
    files_.emplace_back(names_.of(count_));
    files_.pop_front();
  }

  void publish_clip() {
    const std::string path = names_.of(count_);
    WrittenFiles::append(list_, path, file().temporary_path());
    file().publish();
    published_bytes_ += file().size();
    const WrittenVideo clip = take_tally(path, count_++);
    if (observer) observer(clip);
  }

  /// An earlier run may have made more clips, which would now hold frames a second time.
  void remove_stale_clips() const {
    WrittenFiles written(list_);
    const std::string last = fs::path(names_.of(count_ - 1)).filename();
    std::vector<fs::path> stale;
    for (const WrittenFiles::Entry& entry : written.entries()) {
      if (std::pair(entry.name.size(), entry.name) > std::pair(last.size(), last))
        stale.push_back(written.path_of(entry));
    }
    for (const fs::path& path : stale) written.remove(path);
    written.record(names_.of(count_ - 1), false);  // This writes the list anew.
  }

  ClipName names_;
  fs::path list_;
  bool has_earlier_;
  std::int64_t count_ = 0;
  std::int64_t published_bytes_ = 0;
};

}  // namespace

ClipName::ClipName(const std::string& pattern) {
  const std::string whole = is_in(pattern) ? pattern : with_suffix(pattern, "-{clip}").string();
  const std::size_t at = whole.rfind(kClipPlaceholder);
  before_ = whole.substr(0, at);
  after_ = whole.substr(at + kClipPlaceholder.size());
  if (after_.find('/') != std::string::npos)
    throw UsageError("{clip} belongs in the name of the file, and not of a folder as in " + pattern);
}

bool ClipName::is_in(const std::string& pattern) {
  return pattern.find(kClipPlaceholder) != std::string::npos;
}

std::string ClipName::of(std::int64_t clip) const {
  return with(fmt::format("{:04}", clip));
}

std::unique_ptr<VideoFiles> clip_files(const std::string& pattern, std::optional<std::int64_t> length) {
  return std::make_unique<ClipFiles>(pattern, length);
}

std::optional<std::string> earlier_clip(const std::string& pattern) {
  const ClipName names(pattern);
  if (is_taken(names.of(0))) return names.of(0);
  const WrittenFiles written(list_of_clips(names));
  if (written.entries().empty()) return std::nullopt;
  return written.path_of(written.entries().front()).lexically_normal();
}

std::optional<Clips> clips_of(const std::string& path, const WriterOptions& options) {
  return options.segment_s && ClipName::is_in(path) ? Clips{options.segment_s} : options.clips;
}

}  // namespace vpipe::io
