#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "vpipe/c/export.h"

namespace vpipe::io {

/// Takes an output's bytes, in order, in place of a file.
struct Sink {
  /// This is called on the writer's thread. It must take all the bytes or throw, and the writer passes the
  /// exception on.
  std::function<void(std::span<const std::uint8_t>)> write{};
  /// Hand the bytes over as they are made, as into a pipe; an MP4 is then fragmented. Otherwise they wait in
  /// the system's temporary folder until `publish`, and are the same bytes that a file would have.
  bool streamed = false;
};

/// An output that takes its name only once it is whole and on the disk, so that a failure leaves an earlier
/// file as it was. It never replaces a file that an `InputGuard` covers.
///
/// A symbolic link is followed, not replaced. Devices, FIFOs and "-" (standard output) are written in place.
/// Writes are not buffered, may block, and throw `Error` with the system's reason. One thread at a time.
class VPIPE_API OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  explicit OutputFile(Sink sink);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Removes what was written, unless `publish` was called.
  ~OutputFile();

  void write(std::span<const std::uint8_t> bytes);
  void write(std::string_view text);

  /// Returns where the file lies until it is published. The path is empty if the file is written in place.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Moves to `offset` bytes from the start of a file that has a `temporary_path`.
  void seek(std::int64_t offset);

  /// Gives the file its name at once, and goes on writing it in place. This suits a file that grows for weeks
  /// and is read meanwhile.
  void publish_early();

  /// Closes the descriptor of a file that has a `temporary_path` until a call needs it, so that a process can
  /// write more files than it may hold open.
  void release_descriptor();

  /// Ends the writing; some file systems report a full disk only here.
  void close();

  /// Closes the file if need be, and gives it its name, or its bytes to the sink.
  void publish();

  /// Publishes the file under another name in the same folder.
  void publish_as(const std::filesystem::path& path);

  /// Publishes a file that was cut short. If its name is taken, it becomes NAME.part.EXT, and a warning says
  /// so.
  void publish_part();

 private:
  void open_temporary();
  void require_no_input() const;
  void reopen();
  void sync();
  void create_temporary(const std::filesystem::path& folder, int mode);
  void copy_to_sink();
  void give_name();
  [[noreturn]] void fail(int error_number) const;

  std::string name_;
  Sink sink_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;  ///< It is empty if the file is written in place, or is published.
  int descriptor_ = -1;
  bool is_released_ = false;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

/// While this object exists, `discard_unpublished_files` first calls `finish`, which may still publish a
/// file. The call runs on another thread, and all such calls together get one second. What `finish` throws is
/// ignored.
class VPIPE_API BeforeDiscarding {
 public:
  explicit BeforeDiscarding(std::function<void()> finish);
  BeforeDiscarding(const BeforeDiscarding&) = delete;
  BeforeDiscarding& operator=(const BeforeDiscarding&) = delete;
  ~BeforeDiscarding();

 private:
  std::function<void()> finish_;
};

/// Removes every unpublished `OutputFile`, for a process that is about to end without running destructors.
/// Any thread may call it, but a signal handler may not.
VPIPE_API void discard_unpublished_files();

}  // namespace vpipe::io
