#pragma once

#include <filesystem>
#include <string>

namespace vpipe::io {

/// Returns the absolute name of the file that writing to `path` reaches, whether or not it exists yet.
[[nodiscard]] std::filesystem::path follow_links(const std::string& path);

/// Returns the folder that `path` is in, which is "." if it names none.
[[nodiscard]] std::filesystem::path folder_of(const std::filesystem::path& path);

/// Whether anything has that name, even a link that dangles.
[[nodiscard]] bool is_taken(const std::filesystem::path& path);

/// Whether `path` is something that a renamed file cannot replace: a device, a FIFO or an open descriptor.
[[nodiscard]] bool is_written_in_place(const std::string& path);

/// Throws `Error` if `path` is "-" and standard output is a terminal, which is no place for video.
void require_no_terminal(const std::string& path);

}  // namespace vpipe::io
