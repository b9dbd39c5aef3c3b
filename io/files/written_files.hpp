#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>

namespace vpipe::io {

/// Returns the size of a file and the checksum of its start, as one word. Empty unless it is a regular file.
[[nodiscard]] std::string fingerprint_of(const std::filesystem::path& file);

/// Lists the files that vpipe wrote under names of its own choosing. A name proves nothing, so only these may
/// be deleted or replaced, and only while they are unchanged and are no input.
///
/// The list is a hidden file in a folder above them, with a line `"name" bytes checked checksum` for each.
/// The last line of a name counts. `bytes` is -1 for a file that was never closed, and `checksum` is of its
/// first `checked` bytes. A line may end after `bytes`; a closed file is then known by its size, and an open
/// one not at all.
class WrittenFiles {
 public:
  static constexpr std::int64_t kOpen = -1;

  struct Entry {
    std::string name;  ///< It is relative to the folder of the list.
    std::int64_t bytes = kOpen;
    std::int64_t checked = 0;
    std::string checksum{};
    std::filesystem::file_time_type modified{};  ///< The file tells this, and the list does not hold it.
  };

  /// Takes over what earlier runs left, all of which then counts as closed. It writes nothing yet.
  explicit WrittenFiles(std::filesystem::path file);

  /// Adds a line to a list without reading it, for the closed `draft` that is about to become `file` in the
  /// list's own folder.
  static void append(const std::filesystem::path& list, const std::filesystem::path& file,
                     const std::filesystem::path& draft);

  /// The oldest comes first.
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::int64_t closed_bytes() const { return closed_bytes_; }
  [[nodiscard]] std::filesystem::path path_of(const Entry& entry) const;
  [[nodiscard]] bool owns(const std::filesystem::path& file) const;

  /// Records the file as it is now. A file that is open may only grow from here on.
  void record(const std::filesystem::path& file, bool is_open);

  /// Forgets the file, and deletes it if it is still ours, with the folders that this leaves empty.
  void remove(const std::filesystem::path& file);
  void forget(const std::filesystem::path& file);

 private:
  [[nodiscard]] std::string name_of(const std::filesystem::path& file) const;
  [[nodiscard]] bool has_its_size(const Entry& entry) const;
  [[nodiscard]] bool is_ours(const Entry& entry) const;
  void save(const Entry& entry);

  std::filesystem::path file_;
  std::deque<Entry> entries_;
  std::int64_t closed_bytes_ = 0;
  /// Counts the lines that this run has written. Until it has, the file's last line may be torn.
  std::size_t lines_ = 0;
};

}  // namespace vpipe::io
