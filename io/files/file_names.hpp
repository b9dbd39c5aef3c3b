// How recordings, segments and interrupted files get their names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "io/files/descriptor.hpp"

namespace vpipe::io {

[[nodiscard]] bool holds_a_time(const std::string& pattern);

/// The suffix goes before the extension.
[[nodiscard]] std::filesystem::path with_suffix(const std::filesystem::path& path, const std::string& suffix);

/// Returns how the hidden names of this process's unpublished files start. No other process has the same,
/// even in a container whose process numbers repeat.
[[nodiscard]] std::string draft_prefix();

/// Returns a name beside `path` that is free: NAME.part.EXT, or else NAME.part-1.EXT and so on.
[[nodiscard]] std::filesystem::path part_name(const std::filesystem::path& path);
void log_part(const std::string& output, const std::filesystem::path& part);

/// Returns a pattern for `strftime`. Segments need a time in their names, so they get one if `pattern` has
/// none.
[[nodiscard]] std::filesystem::path time_pattern(const std::string& pattern, bool is_segmented);

/// Returns the folder that all names of `pattern` lie under.
[[nodiscard]] std::filesystem::path fixed_folder(const std::filesystem::path& pattern);

/// Fills in the pattern with the local time. `taken` is in microseconds since 1970.
[[nodiscard]] std::filesystem::path name_at(const std::filesystem::path& pattern, std::int64_t taken);

struct NewFile {
  std::filesystem::path path;
  Descriptor file;
  int number;  ///< The number that was added to the name, or 0 if none was.
};

/// Makes the file and its folders. If `path` exists, the new name has -1, -2 and so on before its extension.
[[nodiscard]] NewFile create_new_file(const std::filesystem::path& path, int first_number);

/// Throws `Error`, as a write to `output` would.
void require_writable_folder(const std::filesystem::path& folder, const std::string& output);

}  // namespace vpipe::io
