#include "vpipe/io/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <future>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/files/part_mark.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

std::mutex unpublished_mutex;
std::set<std::filesystem::path> unpublished;
std::int64_t temporaries = 0;
bool ending = false;

std::mutex finishers_mutex;  // It is held while the finishers run.
std::set<const std::function<void()>*> finishers;
std::atomic<bool> has_finishers = false;

/// A pipe that nobody reads must not keep the process from ending.
void run_finishers() try {
  if (!has_finishers) return;
  std::packaged_task<void()> task([] {
    const std::lock_guard lock(finishers_mutex);
    std::vector<std::future<void>> running;
    running.reserve(finishers.size());
    for (const auto* finish : finishers)
      running.push_back(std::async(std::launch::async, std::cref(*finish)));
  });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  done.wait_for(std::chrono::seconds(1));
} catch (const std::exception&) {  // With no memory or thread to be had, the files are only removed.
}

void wait_until_writable(int descriptor) {
  pollfd writable{.fd = descriptor, .events = POLLOUT, .revents = 0};
  poll(&writable, 1, -1);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path == "-") {
    descriptor_ = copy_of_standard_output();
  } else if (is_written_in_place(path)) {
    descriptor_ = open_output(path, O_APPEND);
  } else {
    target_ = follow_links(path);
    open_temporary();
  }
  if (descriptor_ < 0) fail(errno);
}

OutputFile::OutputFile(Sink sink) : sink_(std::move(sink)) {
  if (!sink_.write) throw UsageError("a sink needs a function to write with");
  if (sink_.streamed) return;
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  name_ = "a temporary file in " + (error ? "$TMPDIR or /tmp" : folder.string());
  if (error) fail(error.value());
  create_temporary(std::filesystem::absolute(folder), 0600);
}

void OutputFile::open_temporary() {
  struct stat earlier {};
  const bool replaces = stat(target_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) fail(errno);
  if (replaces && S_ISDIR(earlier.st_mode)) fail(EISDIR);
  // A rename would get round the earlier file's write protection.
  if (replaces && access(target_.c_str(), W_OK) != 0) fail(errno);
  require_no_input();
  create_temporary(target_.parent_path(), 0666);
  if (replaces) fchmod(descriptor_, earlier.st_mode & 0777);
}

void OutputFile::require_no_input() const {
  if (InputGuard::covers(target_))
    throw Error("cannot write " + name_ + ": it is an input, or a part of one");
}

void OutputFile::create_temporary(const std::filesystem::path& folder, int mode) {
  const std::lock_guard lock(unpublished_mutex);
  if (ending) fail(ECANCELED);
  while (descriptor_ < 0) {
    temporary_ = folder / (draft_prefix() + std::to_string(temporaries++));
    descriptor_ = open_output(temporary_, O_CREAT | O_EXCL, mode);
    if (descriptor_ < 0 && errno != EEXIST) fail(errno);
  }
  unpublished.insert(temporary_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  const std::lock_guard lock(unpublished_mutex);
  if (unpublished.erase(temporary_) != 0) unlink(temporary_.c_str());
}

void OutputFile::release_descriptor() {
  if (descriptor_ < 0 || temporary_.empty()) return;
  is_released_ = true;
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void OutputFile::reopen() {
  if (!is_released_) return;
  descriptor_ = open_output(temporary_, O_NOFOLLOW);
  if (descriptor_ < 0) fail(errno);
  is_released_ = false;
  if (lseek(descriptor_, position_, SEEK_SET) < 0) fail(errno);
}

void OutputFile::write(std::span<const std::uint8_t> bytes) {
  reopen();
  size_ = std::max(size_, position_ += std::ssize(bytes));
  if (sink_.streamed) return sink_.write(bytes);
  while (!bytes.empty()) {
    if (const auto count = ::write(descriptor_, bytes.data(), bytes.size()); count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EAGAIN) {
      wait_until_writable(descriptor_);  // The parent process may have made the pipe non-blocking.
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
}

void OutputFile::write(std::string_view text) {
  write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

void OutputFile::seek(std::int64_t offset) {
  reopen();
  if (lseek(descriptor_, position_ = offset, SEEK_SET) < 0) fail(errno);
}

/// Without this, a power cut soon after the rename could leave an empty file in place of the earlier one.
void OutputFile::sync() {
  reopen();
  if (descriptor_ >= 0 && !temporary_.empty() && !sink_.write && fsync(descriptor_) != 0 && errno != EINVAL)
    fail(errno);
}

void OutputFile::close() {
  sync();
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void OutputFile::copy_to_sink() {
  std::ifstream file(temporary_, std::ios::binary);
  for (std::vector<char> piece(1 << 18); file.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
    sink_.write(
        {reinterpret_cast<const std::uint8_t*>(piece.data()), static_cast<std::size_t>(file.gcount())});
  }
  if (!file.eof()) fail(errno);
}

void OutputFile::publish() {
  close();
  give_name();
}

void OutputFile::publish_as(const std::filesystem::path& path) {
  target_ = path;
  publish();
}

void OutputFile::publish_part() {
  if (!temporary_.empty()) mark_as_part(temporary_);
  if (temporary_.empty() || sink_.write || !is_taken(target_)) return publish();
  const std::filesystem::path part = part_name(target_);
  publish_as(part);
  log_part(name_, part);
}

void OutputFile::publish_early() {
  sync();
  if (!sink_.write) give_name();
}

void OutputFile::give_name() {
  if (temporary_.empty()) return;
  if (sink_.write) copy_to_sink();
  if (!sink_.write) require_no_input();
  std::unique_lock lock(unpublished_mutex);
  if ((sink_.write ? unlink(temporary_.c_str()) : rename(temporary_.c_str(), target_.c_str())) != 0)
    fail(errno);
  unpublished.erase(std::exchange(temporary_, {}));
  lock.unlock();
  if (!sink_.write) sync_folder(folder_of(target_));
}

void OutputFile::fail(int error_number) const {
  throw Error("cannot write " + name_ + ": " + std::generic_category().message(error_number));
}

BeforeDiscarding::BeforeDiscarding(std::function<void()> finish) : finish_(std::move(finish)) {
  const std::lock_guard lock(finishers_mutex);
  finishers.insert(&finish_);
  has_finishers = true;
}

BeforeDiscarding::~BeforeDiscarding() {
  const std::lock_guard lock(finishers_mutex);
  finishers.erase(&finish_);
}

void discard_unpublished_files() {
  run_finishers();
  const std::lock_guard lock(unpublished_mutex);
  ending = true;  // Or another thread could start a file that nothing would remove.
  for (const auto& path : std::exchange(unpublished, {})) unlink(path.c_str());
}

}  // namespace vpipe::io
