#include "bindings/nvenc/session/stats_file.hpp"

#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>

#include "vpipe/error.hpp"
#include "vpipe/stats_csv.hpp"

namespace vpipe::nvenc {
namespace {

class FileLock {
 public:
  explicit FileLock(std::FILE* file) : descriptor_(fileno(file)) { flock(descriptor_, LOCK_EX); }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { flock(descriptor_, LOCK_UN); }

 private:
  int descriptor_;
};

}  // namespace

std::unique_ptr<StatsFile> StatsFile::open() {
  const char* path = std::getenv("VPIPE_STATS");
  return path != nullptr && *path != 0 ? std::make_unique<StatsFile>(path) : nullptr;
}

StatsFile::StatsFile(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "ae")) {
  if (!file_) throw Error(fmt::format("VPIPE_STATS: cannot write {}: {}", path_, std::strerror(errno)));
  const FileLock lock(file_.get());
  const std::string header = stats_csv_header();
  if (lseek(fileno(file_.get()), 0, SEEK_END) <= 0) {
    append(header);
    return;
  }
  std::string first(header.size(), 0);
  std::ifstream(path_).read(first.data(), std::ssize(first));
  if (first != header)
    throw Error(fmt::format("VPIPE_STATS: {} holds other things than these statistics", path_));
}

/// Each line is one write, so the lines of several writers do not mix.
void StatsFile::append(const std::string& line) {
  errno = ENOSPC;
  if (::write(fileno(file_.get()), line.data(), line.size()) != std::ssize(line))
    throw Error(fmt::format("VPIPE_STATS: cannot write {}: {}", path_, std::strerror(errno)));
}

/// The process reads each row only once, however many sessions it has.
int StatsFile::unused_stream() {
  static std::mutex mutex;
  static auto& read_path = *new std::string;  // A session may outlive the static objects.
  static off_t read_bytes = 0;
  static int next = 0;
  const std::lock_guard lock(mutex);
  const off_t size = lseek(fileno(file_.get()), 0, SEEK_END);
  if (size <= 0) return next++;  // A pipe or a terminal cannot be read back.
  if (std::exchange(read_path, path_) != path_ || size < read_bytes) read_bytes = next = 0;
  std::ifstream rows(path_);
  rows.seekg(read_bytes);
  for (std::string row; std::getline(rows, row) && !rows.eof(); read_bytes += std::ssize(row) + 1) {
    if (std::isdigit(static_cast<unsigned char>(row[0])) != 0)
      next = std::max(next, std::atoi(row.c_str()) + 1);
  }
  return next++;
}

void StatsFile::write(const Packet& packet) {
  if (!file_) return;
  try {
    std::optional<FileLock> lock;
    if (!stream_) {
      lock.emplace(file_.get());
      stream_ = unused_stream();
    }
    append(stats_csv_row(*stream_, packet));
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
    file_.reset();
  }
}

}  // namespace vpipe::nvenc
