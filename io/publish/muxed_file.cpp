#include "io/publish/muxed_file.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "io/live/watchdog.hpp"

namespace vpipe::io {

MuxedFile::MuxedFile(Descriptor file, std::string name, const Container& container, const StreamSet& streams,
                     const Watchdog* watchdog, bool is_short)
    : file_(std::move(file)),
      name_(std::move(name)),
      watchdog_(watchdog),
      is_short_(is_short),
      muxer_(container, "", streams) {
  constexpr int kBytesBuffered = 1 << 16;
  const auto write = [](void* opaque, auto* bytes, int count) {
    MuxedFile& self = *static_cast<MuxedFile*>(opaque);
    return self.put(self.muxer_.covers().pass({bytes, static_cast<std::size_t>(count)}).data(), count);
  };
  const auto seek = [](void* opaque, std::int64_t offset, int whence) -> std::int64_t {
    MuxedFile& self = *static_cast<MuxedFile*>(opaque);
    if (whence != SEEK_SET) return whence == AVSEEK_SIZE ? self.size_ : AVERROR(EINVAL);
    return lseek(self.file_.get(), offset, SEEK_SET) < 0 ? AVERROR(errno) : self.position_ = offset;
  };
  bytes_ =
      custom_io(kBytesBuffered + muxer_.covers().size(), this, nullptr, write, is_short ? +seek : nullptr);
  muxer_.context().pb = bytes_.get();
  muxer_.context().flush_packets = 0;
  learn_file_system();
}

int MuxedFile::put(const std::uint8_t* bytes, int count) {
  constexpr int kStopCheckMs = 50;
  // Writing on would bring the file back to our size, and hide that another program has had it.
  if (watchdog_ == nullptr && (is_spoilt_ = !is_intact())) return count;
  for (int left = count; left > 0;) {
    // A pipe that is writable takes this much at once, even if it is set to block.
    const int most = watchdog_ != nullptr ? std::min(left, PIPE_BUF) : left;
    if (pollfd writable{file_.get(), POLLOUT, 0};
        watchdog_ != nullptr && poll(&writable, 1, kStopCheckMs) <= 0) {
      if (watchdog_->expired()) return AVERROR(ETIMEDOUT);
      continue;
    }
    const auto written = ::write(file_.get(), bytes + (count - left), most);
    if (written < 0 && errno != EINTR && errno != EAGAIN) return AVERROR(errno);
    if (written < 0) continue;
    left -= static_cast<int>(written);
    size_ = std::max(size_, position_ += written);
  }
  if (watchdog_ == nullptr) learn_file_system();
  return count;
}

void MuxedFile::require(int status) const {
  if (status < 0 || bytes_->error < 0)
    check(bytes_->error < 0 ? bytes_->error : status, "cannot write " + name_);
}

void MuxedFile::write_header() {
  Dictionary options;
  require(muxer_.write_header(options, is_short_));
  avio_flush(bytes_.get());
  require(0);
  header_size_ = size_;
}

void MuxedFile::flush() {
  require(muxer_.flush());
  whole_size_ = size_;
}

void MuxedFile::sync() {
  if (std::exchange(synced_size_, size_) != size_ && fdatasync(file_.get()) != 0 && errno != EINVAL)
    require(AVERROR(errno));
}

void MuxedFile::finish() {
  require(muxer_.finish());
  whole_size_ = size_;
  synced_size_ = 0;  // The header may have changed.
}

bool MuxedFile::is_intact() const {
  struct stat status {};
  if (is_spoilt_ || fstat(file_.get(), &status) != 0) return false;
  return (!counts_links_ || status.st_nlink > 0) && (!tracks_size_ || status.st_size == size_);
}

/// Some network and FUSE file systems count no links, or tell a size late.
void MuxedFile::learn_file_system() {
  struct stat status {};
  if (fstat(file_.get(), &status) != 0) return;
  counts_links_ |= status.st_nlink > 0;
  tracks_size_ &= status.st_size == size_;
}

bool MuxedFile::is_at(const std::filesystem::path& path) const {
  struct stat ours {};
  struct stat named {};
  return fstat(file_.get(), &ours) == 0 && lstat(path.c_str(), &named) == 0 && ours.st_dev == named.st_dev &&
         ours.st_ino == named.st_ino;
}

bool MuxedFile::salvage() {
  if (ftruncate(file_.get(), whole_size_) == 0) size_ = whole_size_;
  return plays();
}

}  // namespace vpipe::io
