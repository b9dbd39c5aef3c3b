// Keeps outputs from being written over inputs.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <optional>
#include <regex>
#include <tuple>

#include "io/files/file_text.hpp"
#include "io/files/input_files.hpp"
#include "io/files/links.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

/// Equal for two names of one file, which need not exist yet: its device and inode, or else its name.
using Identity = std::tuple<dev_t, ino_t, std::string>;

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

struct GuardedFiles {
  using Inode = std::pair<dev_t, ino_t>;
  using Names = std::multimap<Inode, std::string>;

  std::mutex mutex;
  Names names;

  /// It is never destroyed, since a reader may outlive `main` on a thread of its own.
  static GuardedFiles& all() {
    static auto& files = *new GuardedFiles;
    return files;
  }
};

GuardedFiles::Inode inode_of(const Identity& identity) {
  return {std::get<0>(identity), std::get<1>(identity)};
}

/// Other programs' headers name their chroma siting as XYSCSS, or have no range.
bool is_our_reconstruction(const std::string& start) {
  static const std::regex header(R"(YUV4MPEG2 W\d+ H\d+ F\d+:\d+ Ip A\d+:\d+ C420\w+ XCOLORRANGE=\w+)");
  return std::regex_match(start.substr(0, start.find('\n')), header);
}

}  // namespace

class InputGuard::State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    const std::lock_guard lock(GuardedFiles::all().mutex);
    for (const auto entry : entries_) GuardedFiles::all().names.erase(entry);
  }

  void add(const std::string& name) {
    const auto identity = identify(name, STDIN_FILENO);
    if (!identity || !std::get<2>(*identity).empty()) return;
    std::error_code ignored;
    const std::string lasting = name == "-" ? name : std::filesystem::absolute(name, ignored).string();
    const std::lock_guard lock(GuardedFiles::all().mutex);
    entries_.push_back(GuardedFiles::all().names.emplace(inode_of(*identity), lasting));
  }

 private:
  std::vector<GuardedFiles::Names::iterator> entries_;
};

InputGuard::InputGuard(const std::vector<std::string>& inputs) : state_(std::make_shared<State>()) {
  for (const std::string& input : inputs) add(input);
}

void InputGuard::add(const std::string& input) {
  for (const std::string& file : files_of(input)) state_->add(file);
}

bool InputGuard::covers(const std::string& path) {
  const auto identity = identify(path, STDOUT_FILENO);
  if (!identity) return false;
  const std::lock_guard lock(GuardedFiles::all().mutex);
  const auto [first, last] = GuardedFiles::all().names.equal_range(inode_of(*identity));
  // A new file may have got the inode of an input that someone has deleted.
  return std::any_of(first, last,
                     [&](const auto& entry) { return identify(entry.second, STDIN_FILENO) == identity; });
}

void require_distinct_outputs(const std::vector<std::string>& inputs,
                              const std::vector<std::string>& outputs) {
  std::map<Identity, const char*> roles;
  for (const std::string& input : inputs) {
    if (const auto file = identify(local_name(input), STDIN_FILENO))
      roles[*file] = inputs.size() == 1 ? "the input" : "an input";
  }
  for (const std::string& output : outputs) {
    const auto file = identify(output, STDOUT_FILENO);
    if (!file) continue;
    const auto [role, is_new] = roles.emplace(*file, "named as two outputs");
    if (!is_new) throw Error("cannot write " + shown_name(output) + ": it is " + role->second);
    if (InputGuard::covers(output))
      throw Error("cannot write " + output + ": it is an input, or a part of one");
  }
}

void require_no_video_at(const std::string& path) {
  constexpr std::size_t kExaminedBytes = 256;
  if (path.empty() || is_written_in_place(path)) return;
  const bool is_named_so = looks_like_video(path) && extension_of(path) != ".y4m";
  if (is_named_so && !is_taken(path))  // A segment of this very run may get that name.
    throw UsageError(path + " is a video's name; give statistics, a report or a reconstruction another");
  const std::string start = text_of_file(path, kExaminedBytes);
  if (start.empty() || is_our_reconstruction(start)) return;
  const auto is_text = [](unsigned char c) { return std::isprint(c) != 0 || std::isspace(c) != 0; };
  // A spreadsheet may have saved the statistics with a byte-order mark.
  const std::string_view head = std::string_view(start).substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0, 16);
  const bool is_binary = start.find('\0') != std::string::npos || !std::ranges::all_of(head, is_text);
  const bool is_video = is_named_so || start.starts_with("YUV4MPEG2") || start.starts_with("#EXTM3U") ||
                        extension_of(path) == ".yuv";
  if (!is_video && !is_binary) return;
  throw UsageError("statistics, a report or a reconstruction would replace the " +
                   std::string(is_video ? "video " : "binary file ") + path +
                   "; give it a file name of its own");
}

}  // namespace vpipe::io
