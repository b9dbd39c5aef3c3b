#include "publish/retention.hpp"

#include <fcntl.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>
#include <vector>

#include "ffmpeg.hpp"
#include "log.hpp"
#include "publish/file_names.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kNeverClosed = -1;

std::string ledger_line(const std::string& name, std::int64_t bytes) {
  std::ostringstream line;
  line << std::quoted(name) << ' ' << bytes << '\n';
  return line.str();
}

bool write_durably(const fs::path& path, int flags, const std::string& text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  return file && write(file.get(), text.data(), text.size()) == std::ssize(text) &&
         fdatasync(file.get()) == 0;
}

std::string relative_name(const fs::path& path, const fs::path& folder) {
  return path.lexically_normal().lexically_relative(folder.lexically_normal());
}

}  // namespace

Retention::Retention(const fs::path& pattern, std::int64_t most_bytes)
    : folder_(fixed_folder(pattern)), most_bytes_(most_bytes) {
  // Several recordings may share a folder. A checksum of what follows it keeps their ledgers apart.
  const std::string rest =
      relative_name(name_at(pattern, 0).is_absolute() ? pattern : "." / pattern, folder_);
  ledger_ = folder_ / (".vpipe-keep-" + checksum_of(rest));
  load();
  prune(0);
  if (lines_ > 0) rewrite();  // A power cut may have torn its last line.
  std::error_code error;
  const auto room = static_cast<std::int64_t>(fs::space(folder_, error).available) + closed_bytes_;
  if (!error && room < most_bytes) {
    log_warning("the disk of " + folder_.string() + " has room for only " + std::to_string(room / 1'000'000) +
                " MB, so it will be full before --keep deletes anything");
  }
}

void Retention::load() {
  std::vector<Segment> listed;
  std::ifstream file(ledger_);
  for (std::string line; std::getline(file, line); ++lines_) {
    Segment segment{};
    if (std::istringstream words(line); words >> std::quoted(segment.name) >> segment.bytes)
      listed.push_back(segment);
  }
  std::set<std::string> seen;
  std::for_each(listed.rbegin(), listed.rend(), [&](Segment& segment) {
    const fs::path name = fs::path(segment.name).lexically_normal();
    const bool is_inside = name.is_relative() && !name.empty() && *name.begin() != "..";
    if (!seen.insert(segment.name).second || !is_inside || !is_unchanged(segment)) return;
    std::error_code ignored;
    segment.bytes = static_cast<std::int64_t>(fs::file_size(folder_ / name, ignored));
    closed_bytes_ += segment.bytes;
    closed_.push_front(segment);
  });
}

bool Retention::is_unchanged(const Segment& segment) const {
  std::error_code error;
  const auto bytes = static_cast<std::int64_t>(fs::file_size(folder_ / segment.name, error));
  return !error && (segment.bytes == bytes || segment.bytes == kNeverClosed);
}

void Retention::opened(const fs::path& segment) {
  // Only now is no line of a segment that is still open lost by it.
  constexpr std::size_t kSpareLines = 64;
  if (open_++ == 0 && lines_ > 3 * closed_.size() + kSpareLines) rewrite();
  append({relative_name(segment, folder_), kNeverClosed});
}

void Retention::closed(const fs::path& segment, std::int64_t bytes) {
  --open_;
  const Segment entry{relative_name(segment, folder_), bytes};
  append(entry);
  if (bytes == 0) return;
  closed_.push_back(entry);
  closed_bytes_ += bytes;
}

void Retention::prune(std::int64_t open_bytes) {
  // With none open, the newest stays even if it alone is too large.
  const std::size_t fewest = open_ > 0 ? 0 : 1;
  for (; closed_.size() > fewest && closed_bytes_ + open_bytes > most_bytes_; closed_.pop_front()) {
    const Segment& oldest = closed_.front();
    closed_bytes_ -= oldest.bytes;
    if (!is_unchanged(oldest)) continue;  // Someone has moved it, or made it their own.
    const fs::path path = folder_ / oldest.name;
    if (std::error_code error; !fs::remove(path, error))
      log_warning("cannot delete " + path.string() + ": " + error.message());
    fs::path inner = fs::path(oldest.name).parent_path();
    while (!inner.empty() && rmdir((folder_ / inner).c_str()) == 0) inner = inner.parent_path();
  }
}

void Retention::append(const Segment& segment) {
  ++lines_;
  write_durably(ledger_, O_APPEND, ledger_line(segment.name, segment.bytes));
}

void Retention::rewrite() {
  std::string text;
  for (const Segment& segment : closed_) text += ledger_line(segment.name, segment.bytes);
  const fs::path draft = ledger_.string() + ".new";
  if (write_durably(draft, O_TRUNC, text) && rename(draft.c_str(), ledger_.c_str()) == 0)
    lines_ = closed_.size();
  unlink(draft.c_str());
}

}  // namespace vpipe::io
