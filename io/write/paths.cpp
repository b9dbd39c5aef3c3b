#include "vpipe/io/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "vpipe/error.hpp"
#include "write/links.hpp"

namespace vpipe::io {
namespace {

bool same_file(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  if (stat(a.c_str(), &first) != 0 || stat(b.c_str(), &second) != 0)
    return follow_links(a) == follow_links(b);
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino && !S_ISCHR(first.st_mode);
}

std::string output_path(const std::string& output) {
  return output == "-" ? "/dev/stdout" : output;
}

}  // namespace

void require_distinct_files(const std::string& input, const std::vector<std::string>& outputs) {
  const std::string input_path = input == "-" ? "/dev/stdin" : input;
  std::error_code ignored;
  // Both directions of one socket may serve as standard input and output.
  const bool can_be_overwritten = !std::filesystem::is_socket(input_path, ignored);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto is_output = [&](const std::string& other) {
      return same_file(output_path(other), output_path(*output));
    };
    if (can_be_overwritten && is_output(input_path))
      throw Error("cannot write " + *output + ": it is the input");
    if (std::any_of(outputs.begin(), output, is_output)) {
      throw Error("cannot write " + *output + ": it is named as two outputs");
    }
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
