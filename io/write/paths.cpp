#include "vpipe/io/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <tuple>

#include "vpipe/error.hpp"
#include "write/links.hpp"

namespace vpipe::io {
namespace {

/// Equal for two names of one file, which need not exist yet: its device and inode, or else its name.
using Identity = std::tuple<dev_t, ino_t, std::filesystem::path>;

/// `descriptor` is what "-" stands for. Empty for what may be shared: a device, or the socket whose two
/// directions serve as standard input and output.
std::optional<Identity> identify(const std::string& path, int descriptor) {
  struct stat status {};
  if ((path == "-" ? fstat(descriptor, &status) : stat(path.c_str(), &status)) != 0) {
    return Identity(0, 0, follow_links(path));
  }
  if (S_ISCHR(status.st_mode) || (S_ISSOCK(status.st_mode) && descriptor == STDIN_FILENO))
    return std::nullopt;
  return Identity(status.st_dev, status.st_ino, "");
}

}  // namespace

bool is_url(const std::string& name) {
  const auto scheme_end = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-");
  return scheme_end != 0 && scheme_end != std::string::npos && name.compare(scheme_end, 3, "://") == 0;
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

std::string with_percents_doubled(const std::string& text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == '%' ? 2 : 1, c);
  return doubled;
}

void require_distinct_files(const std::string& input, const std::vector<std::string>& outputs) {
  require_distinct_outputs({input}, outputs);
}

void require_distinct_outputs(const std::vector<std::string>& inputs,
                              const std::vector<std::string>& outputs) {
  std::map<Identity, const char*> roles;
  for (const std::string& input : inputs) {
    if (const auto file = identify(input, STDIN_FILENO))
      roles[*file] = inputs.size() == 1 ? "the input" : "an input";
  }
  for (const std::string& output : outputs) {
    const auto file = identify(output, STDOUT_FILENO);
    if (!file) continue;
    const auto [role, is_new] = roles.emplace(*file, "named as two outputs");
    if (!is_new) throw Error("cannot write " + output + ": it is " + role->second);
  }
}

void require_annex_b_output(const std::string& path) {
  require_no_terminal(path);
  const std::string extension = extension_of(path);
  if (extension == ".bin" || extension == ".h264" || extension == ".264" || is_written_in_place(path)) return;
  throw Error("cannot write " + path +
              ": the output is raw H.264, so its name must end in .bin, .h264 or .264");
}

}  // namespace vpipe::io
