#include "io/files/file_names.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cerrno>
#include <climits>
#include <ctime>
#include <random>

#include "io/base/ffmpeg.hpp"
#include "io/files/links.hpp"

namespace vpipe::io {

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

std::string draft_prefix() {
  constexpr unsigned kLeast = 100'000;
  static const unsigned token = kLeast + std::random_device()() % (9 * kLeast);
  return ".vpipe-" + std::to_string(getpid()) + "-" + std::to_string(token);
}

fs::path part_name(const fs::path& path) {
  fs::path name = with_suffix(path, ".part");
  for (int number = 1; is_taken(name); ++number) name = with_suffix(path, ".part-" + std::to_string(number));
  return name;
}

void log_part(const std::string& output, const fs::path& part) {
  spdlog::warn("the run was interrupted, so {} is left as it was; what was done is in {}", output,
               part.lexically_proximate(fs::current_path()).string());
}

fs::path time_pattern(const std::string& pattern, bool is_segmented) {
  return is_segmented && !holds_a_time(pattern) ? with_suffix(pattern, "-%Y%m%d-%H%M%S") : fs::path(pattern);
}

fs::path fixed_folder(const fs::path& pattern) {
  fs::path folder = pattern.parent_path();
  while (holds_a_time(folder)) folder = folder.parent_path();
  return folder.empty() ? "." : name_at(folder, 0);
}

fs::path name_at(const fs::path& pattern, std::int64_t taken) {
  const std::time_t seconds = taken / AV_TIME_BASE;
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
    Descriptor file(open_output(name, O_CREAT | O_EXCL));
    if (!file && errno == EEXIST) continue;
    if (!file) check(AVERROR(errno), "cannot write in " + folder_of(path).string());
    sync_folder(folder_of(name));
    return {name, std::move(file), number};
  }
}

void require_writable_folder(const fs::path& folder, const std::string& output) {
  if (access((folder / ".").c_str(), W_OK) != 0) check(AVERROR(errno), "cannot write " + output);
}

}  // namespace vpipe::io
