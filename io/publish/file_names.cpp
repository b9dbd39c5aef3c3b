#include "publish/file_names.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <climits>
#include <ctime>

#include "live/watchdog.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

bool holds_a_time(const std::string& pattern) {
  for (auto at = pattern.find('%'); at != std::string::npos; at = pattern.find('%', at + 2)) {
    if (pattern[at + 1] != '%') return true;
  }
  return false;
}

fs::path with_suffix(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / (path.stem().string() + suffix + path.extension().string());
}

fs::path or_here(const fs::path& folder) {
  return folder.empty() ? "." : folder;
}

}  // namespace

fs::path time_pattern(const std::string& pattern, bool is_segmented) {
  return is_segmented && !holds_a_time(pattern) ? with_suffix(pattern, "-%Y%m%d-%H%M%S") : fs::path(pattern);
}

fs::path fixed_folder(const fs::path& pattern) {
  fs::path folder = pattern.parent_path();
  while (holds_a_time(folder)) folder = folder.parent_path();
  return or_here(name_at(folder, 0));
}

fs::path name_at(const fs::path& pattern, std::int64_t taken) {
  const std::time_t seconds = taken / kSecond;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, PATH_MAX> name{};
  return std::strftime(name.data(), name.size(), pattern.c_str(), &local) > 0 ? name.data() : pattern;
}

NewFile create_new_file(const fs::path& path, int first_number) {
  std::error_code ignored;  // Opening the file reports it.
  fs::create_directories(path.parent_path(), ignored);
  for (int number = first_number;; ++number) {
    const fs::path name = number == 0 ? path : with_suffix(path, std::to_string(-number));
    Descriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file && errno == EEXIST) continue;
    if (!file) check(AVERROR(errno), "cannot write in " + or_here(path.parent_path()).string());
    // Or a power cut could leave the file with no name.
    if (const Descriptor folder(open(or_here(name.parent_path()).c_str(), O_RDONLY | O_CLOEXEC)); folder)
      fsync(folder.get());
    return {name, std::move(file), number};
  }
}

void require_writable_folder(const fs::path& folder, const std::string& output) {
  if (access((or_here(folder) / ".").c_str(), W_OK) != 0) check(AVERROR(errno), "cannot write " + output);
}

}  // namespace vpipe::io
