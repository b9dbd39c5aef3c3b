#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace vpipe::io {

/// Returns the first `most` bytes of a regular file. Returns nothing for any other kind, since reading a FIFO
/// would take the bytes from it.
[[nodiscard]] inline std::string text_of_file(const std::filesystem::path& path,
                                              std::uintmax_t most = UINTMAX_MAX) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return {};
  std::string text(std::min(size, most), '\0');
  text.resize(std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)).gcount());
  return text;
}

}  // namespace vpipe::io
