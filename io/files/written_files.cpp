#include "io/files/written_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/file_text.hpp"
#include "io/files/links.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

/// This reaches past a container's header, which is alike in all our files, and into the first pictures.
constexpr std::int64_t kMostCheckedBytes = 256 << 10;

std::string list_line(const WrittenFiles::Entry& entry) {
  std::ostringstream line;
  line << std::quoted(entry.name) << ' ' << entry.bytes;
  if (entry.checked > 0) line << ' ' << entry.checked << ' ' << entry.checksum;
  return line.str() + '\n';
}

std::vector<WrittenFiles::Entry> read_list(const fs::path& path) {
  std::vector<WrittenFiles::Entry> listed;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    WrittenFiles::Entry entry{};
    std::istringstream words(line);
    if (!(words >> std::quoted(entry.name) >> entry.bytes)) continue;
    if (!(words >> entry.checked >> entry.checksum) || entry.checked > kMostCheckedBytes) entry.checked = 0;
    const fs::path name = fs::path(entry.name).lexically_normal();
    if (name.is_relative() && !name.empty() && *name.begin() != "..") listed.push_back(entry);
  }
  return listed;
}

bool write_durably(const fs::path& path, int flags, const std::string& text) {
  const Descriptor file(open_output(path, O_CREAT | O_NOFOLLOW | flags));
  return file && write(file.get(), text.data(), text.size()) == std::ssize(text) &&
         fdatasync(file.get()) == 0;
}

/// -1 unless it is a regular file.
std::int64_t size_at(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(fs::symlink_status(path, error))
             ? static_cast<std::int64_t>(fs::file_size(path, error))
             : -1;
}

/// A file that does not tell counts as new.
fs::file_time_type modified_at(const fs::path& path) {
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(path, error);
  return error ? fs::file_time_type::clock::now() : time;
}

}  // namespace

std::string fingerprint_of(const fs::path& file) {
  const std::int64_t size = size_at(file);
  return size < 0 ? "" : std::to_string(size) + ',' + checksum_of(text_of_file(file, kMostCheckedBytes));
}

WrittenFiles::WrittenFiles(fs::path file) : file_(std::move(file)) {
  std::vector<Entry> listed = read_list(file_);
  std::set<std::string> seen;
  std::for_each(listed.rbegin(), listed.rend(), [&](Entry& entry) {
    if (!seen.insert(entry.name).second || !(entry.bytes == kOpen ? is_ours(entry) : has_its_size(entry)))
      return;
    entry.bytes = size_at(path_of(entry));
    entry.modified = modified_at(path_of(entry));
    closed_bytes_ += entry.bytes;
    entries_.push_front(entry);
  });
}

/// As in `save`, a failure is not reported.
void WrittenFiles::append(const fs::path& list, const fs::path& file, const fs::path& draft) {
  const std::string start = text_of_file(draft, kMostCheckedBytes);
  const std::string line =
      list_line({file.filename(), size_at(draft), std::ssize(start), checksum_of(start)});
  const Descriptor lines(open_output(list, O_CREAT | O_NOFOLLOW | O_APPEND));
  std::ignore = write(lines.get(), line.data(), line.size());
}

fs::path WrittenFiles::path_of(const Entry& entry) const {
  return folder_of(file_) / entry.name;
}

std::string WrittenFiles::name_of(const fs::path& file) const {
  return file.lexically_normal().lexically_relative(folder_of(file_).lexically_normal());
}

bool WrittenFiles::has_its_size(const Entry& entry) const {
  return entry.bytes == kOpen ? entry.checked > 0 && size_at(path_of(entry)) >= entry.checked
                              : entry.bytes > 0 && size_at(path_of(entry)) == entry.bytes;
}

bool WrittenFiles::is_ours(const Entry& entry) const {
  return has_its_size(entry) && !InputGuard::covers(path_of(entry)) &&
         (entry.checked <= 0 || checksum_of(text_of_file(path_of(entry), entry.checked)) == entry.checksum);
}

bool WrittenFiles::owns(const fs::path& file) const {
  const auto entry = std::ranges::find(entries_, name_of(file), &Entry::name);
  return entry != entries_.end() && is_ours(*entry);
}

void WrittenFiles::record(const fs::path& file, bool is_open) {
  const std::string start = text_of_file(file, kMostCheckedBytes);
  const Entry entry{name_of(file), is_open ? kOpen : size_at(file), std::ssize(start), checksum_of(start),
                    modified_at(file)};
  const auto known = std::ranges::find(entries_.rbegin(), entries_.rend(), entry.name, &Entry::name);
  Entry& place = known != entries_.rend() ? *known : entries_.emplace_back();
  closed_bytes_ += std::max<std::int64_t>(entry.bytes, 0) - std::max<std::int64_t>(place.bytes, 0);
  save(place = entry);
}

void WrittenFiles::remove(const fs::path& file) {
  if (std::error_code error; owns(file) && !fs::remove(file, error))
    spdlog::warn("cannot delete {}: {}", file.string(), error.message());
  fs::path inner = fs::path(name_of(file)).parent_path();
  while (!inner.empty() && rmdir((folder_of(file_) / inner).c_str()) == 0) inner = inner.parent_path();
  forget(file);
}

void WrittenFiles::forget(const fs::path& file) {
  const auto entry = std::ranges::find(entries_, name_of(file), &Entry::name);
  if (entry == entries_.end()) return;
  closed_bytes_ -= std::max<std::int64_t>(entry->bytes, 0);
  entries_.erase(entry);
}

/// A line that is lost only keeps a later run from deleting that file, so a failure is not reported.
void WrittenFiles::save(const Entry& entry) {
  constexpr std::size_t kSpareLines = 64;
  if (lines_ > 0 && lines_++ < 3 * entries_.size() + kSpareLines &&
      write_durably(file_, O_APPEND, list_line(entry)))
    return;
  std::string text;
  for (const Entry& listed : entries_) text += list_line(listed);
  const fs::path draft = file_.string() + ".new";
  const bool is_saved = write_durably(draft, O_TRUNC, text) && rename(draft.c_str(), file_.c_str()) == 0;
  lines_ = is_saved ? entries_.size() : 0;
  unlink(draft.c_str());
}

}  // namespace vpipe::io
