#include "vpipe/io/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "vpipe/error.hpp"
#include "write/links.hpp"

namespace vpipe::io {
namespace {

/// A file that need not exist yet.
struct File {
  /// `descriptor` is what "-" stands for.
  File(const std::string& path, int descriptor)
      : name(follow_links(path)),
        exists((path == "-" ? fstat(descriptor, &status) : stat(path.c_str(), &status)) == 0) {}

  [[nodiscard]] bool is(const File& other) const {
    if (!exists || !other.exists) return name == other.name;
    return status.st_dev == other.status.st_dev && status.st_ino == other.status.st_ino &&
           !S_ISCHR(status.st_mode);
  }

  struct stat status {};
  std::filesystem::path name;
  bool exists;
};

}  // namespace

void require_distinct_files(const std::string& input, const std::vector<std::string>& outputs) {
  const File source(input, STDIN_FILENO);
  std::vector<File> earlier;
  for (const std::string& output : outputs) {
    const File file(output, STDOUT_FILENO);
    // The two directions of one socket may serve as standard input and output.
    if (file.is(source) && !S_ISSOCK(source.status.st_mode))
      throw Error("cannot write " + output + ": it is the input");
    if (std::ranges::any_of(earlier, [&](const File& other) { return file.is(other); })) {
      throw Error("cannot write " + output + ": it is named as two outputs");
    }
    earlier.push_back(file);
  }
}

void require_annex_b_output(const std::string& path) {
  if (path == "-" && isatty(STDOUT_FILENO) != 0) {
    throw Error("standard output is a terminal; redirect it, or name a file");
  }
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (extension == ".bin" || extension == ".h264" || extension == ".264" || is_written_in_place(path)) return;
  throw Error("cannot write " + path +
              ": the output is raw H.264, so its name must end in .bin, .h264 or .264");
}

}  // namespace vpipe::io
