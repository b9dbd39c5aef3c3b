#include "io/run/job_site.hpp"

#include <algorithm>
#include <regex>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_names.hpp"
#include "io/files/file_text.hpp"
#include "io/files/links.hpp"
#include "io/files/locked_file.hpp"
#include "io/files/part_mark.hpp"
#include "io/run/ladder.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

std::shared_mutex folders_mutex;

/// Segments may be named by a pattern of times, and make the folders that vary themselves.
fs::path folder_of_video(const std::string& video, const WriterOptions& writing) {
  const bool is_of_times = writing.segment_s && !clips_of(video, writing) && !is_playlist(video, writing);
  return is_of_times ? fixed_folder(video) : folder_of(video);
}

fs::path mark_of(const std::string& video, const WriterOptions& writing) {
  return folder_of_video(video, writing) / (".vpipe-unfinished-" + checksum_of(fs::path(video).filename()));
}

std::vector<fs::path> folders_of(const Job& job, const TranscodeOptions& options) {
  const Destinations& names = job.outputs;
  std::vector<fs::path> folders;
  for (const std::string& name : media_of(job, options.writing, options.ladder))
    folders.push_back(name == names.thumbnail ? folder_of(name) : folder_of_video(name, options.writing));
  for (const std::string& name : {names.recon, names.stats, names.summary, names.report}) {
    if (!name.empty()) folders.push_back(folder_of(name));
  }
  return folders;
}

/// If a file is in the way, opening the output reports that.
void make_folder(const fs::path& folder, std::vector<fs::path>& made) {
  fs::path partial;
  for (const fs::path& part : folder) {
    std::error_code error;
    if (fs::create_directory(partial /= part, error)) made.push_back(partial);
    if (error && is_taken(partial)) return;
    if (error) throw Error("cannot make the folder " + partial.string() + ": " + error.message());
  }
}

void remove_drafts(const fs::path& folder, const std::string& prefix) {
  static const std::regex drafts(R"(\.vpipe-\d+-\d{6})");
  if (!std::regex_match(prefix, drafts) || prefix == draft_prefix()) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

std::vector<std::string> media_of(const Job& job, const WriterOptions& writing,
                                  const std::vector<Rendition>& ladder) {
  std::vector<std::string> names;
  for (const std::string& video : job.outputs.videos()) {
    if (ladder.empty() || is_playlist(video, writing)) names.push_back(video);
    for (const Rendition& rendition : ladder) names.push_back(rendition_path(video, rendition, writing));
  }
  if (!job.outputs.thumbnail.empty()) names.push_back(job.outputs.thumbnail);
  return names;
}

bool is_finished(const Job& job, const WriterOptions& writing, const std::vector<Rendition>& ladder) {
  WriterOptions own = writing;
  own.input = job.input;
  const auto is_there = [&](const std::string& name) {
    const auto file = name == job.outputs.thumbnail ? std::optional(name) : file_replaced_by(name, own);
    return file && !text_of_file(*file, 1).empty() && !is_marked_as_part(*file);
  };
  const std::vector<std::string> names = media_of(job, writing, ladder);
  return !names.empty() && std::ranges::all_of(names, is_there) && !is_taken(mark_of(names.front(), writing));
}

JobSite::JobSite(const Job& job, const TranscodeOptions& options) : opening_(folders_mutex) {
  const std::vector<fs::path> folders = folders_of(job, options);
  for (const fs::path& folder : job.makes_folders ? folders : std::vector<fs::path>())
    make_folder(folder, made_);
  if (!job.outputs.video.empty() && !is_written_in_place(job.outputs.video)) {
    const std::string first = media_of(job, options.writing, options.ladder).front();
    mark_path_ = mark_of(first, options.writing);
    keeps_mark_ = is_taken(mark_path_);
    if (keeps_mark_ || options.is_resumable || options.manifest || clips_of(first, options.writing)) {
      mark_.emplace(open_locked(mark_path_, false));
      if (!*mark_ && errno == EWOULDBLOCK)
        throw Error("cannot write " + first + ": another run is writing it");
      if (!*mark_) check(AVERROR(errno), "cannot write " + first);
      set_mark(folders);
    }
  }
  if (mark_ || !made_.empty()) rescue_.emplace([this] { leave(); });
}

void JobSite::set_mark(const std::vector<fs::path>& folders) {
  constexpr std::size_t kLongestPrefix = 64;
  const std::string earlier = text_of_file(mark_path_, kLongestPrefix);
  for (const fs::path& folder : folders) remove_drafts(folder, earlier);
  // Without the prefix, a killed run's drafts stay. The mark itself still holds.
  const std::string prefix = draft_prefix();
  if (ftruncate(mark_.value().get(), 0) == 0)
    std::ignore = write(mark_.value().get(), prefix.data(), prefix.size());
}

JobSite::~JobSite() {
  rescue_.reset();
  opening_ = {};
  leave();
}

void JobSite::begin_publishing() {
  const std::lock_guard lock(mutex_);
  if (has_left_) throw Error("the process is ending");
  keeps_mark_ = true;
}

void JobSite::finish() {
  const std::lock_guard lock(mutex_);
  if (mark_) unlink(mark_path_.c_str());
  mark_.reset();
  made_.clear();
}

void JobSite::leave() {
  const std::lock_guard lock(mutex_);
  has_left_ = true;
  // The process may go on with other jobs, whose drafts have the same prefix.
  if (mark_) std::ignore = keeps_mark_ ? ftruncate(mark_->get(), 0) : unlink(mark_path_.c_str());
  mark_.reset();
  if (made_.empty()) return;
  const std::unique_lock removing(folders_mutex);
  for (; !made_.empty(); made_.pop_back()) rmdir(made_.back().c_str());
}

}  // namespace vpipe::io
