#include "io/files/links.hpp"

#include <unistd.h>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;  // Where Linux gives up.

// /dev/stdout and /dev/fd/N lead here. These links stand for an open file, not for its name.
bool is_descriptor(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

}  // namespace

// Errors are left for `open` to report. `weakly_canonical` alone would stop at a link that dangles.
fs::path follow_links(const std::string& path) {
  std::error_code error;
  fs::path current = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path folder = fs::weakly_canonical(current.parent_path(), error);
    if (error) break;
    current = folder / current.filename();
    if (is_descriptor(current)) break;
    const fs::path target = fs::read_symlink(current, error);
    if (error) break;
    current = folder / target;
  }
  return current;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_written_in_place(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored) || is_descriptor(follow_links(path));
}

void require_no_terminal(const std::string& path) {
  if (path == "-" && isatty(STDOUT_FILENO) != 0) {
    throw Error("standard output is a terminal; redirect it, or name a file");
  }
}

}  // namespace vpipe::io
