#pragma once

#include <cstdint>
#include <string>

#include "io/files/descriptor.hpp"
#include "io/live/watchdog.hpp"
#include "io/publish/live_muxer.hpp"

namespace vpipe::io {

/// A live muxer that writes to a file or a pipe. Failures are `Error`s that give the system's reason.
class MuxedFile {
 public:
  /// Writing to a pipe blocks until `watchdog` expires; for a file it is null. See `LiveMuxer` for
  /// `is_short`.
  MuxedFile(Descriptor file, std::string name, const Container& container, const StreamSet& streams,
            const Watchdog* watchdog, bool is_short);

  /// Call it first.
  void write_header();
  void write(const AVPacket& packet) { require(muxer_.write(packet)); }
  void flush();
  /// Puts what was flushed on the disk.
  void sync();
  void finish();

  /// Returns false once someone has deleted the file, or changed its size.
  [[nodiscard]] bool is_intact() const;
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

  /// Cuts off the incomplete end after a failure. Returns false if no frame is left.
  bool salvage();

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Whether a frame has been flushed.
  [[nodiscard]] bool plays() const { return whole_size_ > header_size_; }

 private:
  int put(const std::uint8_t* bytes, int count);
  void learn_file_system();
  void require(int status) const;

  Descriptor file_;
  std::string name_;
  const Watchdog* watchdog_;
  bool is_short_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
  std::int64_t header_size_ = 0;
  std::int64_t whole_size_ = 0;
  std::int64_t synced_size_ = 0;
  bool is_spoilt_ = false;
  bool counts_links_ = false;
  bool tracks_size_ = true;
  Owned<AVIOContext> bytes_;
  LiveMuxer muxer_;
};

}  // namespace vpipe::io
