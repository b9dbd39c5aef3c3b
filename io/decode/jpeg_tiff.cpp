#include "io/decode/jpeg_tiff.hpp"

namespace vpipe::io {

/// TIFF 6.0, section 2: the first directory has a count, and then entries of a tag, a type, a count and a
/// value.
bool is_jpeg_tiff(std::span<const std::uint8_t> file) {
  constexpr std::size_t kCompression = 259;
  constexpr std::size_t kDngVersion = 50706;
  constexpr std::size_t kJpeg = 7;
  constexpr std::size_t kEntryBytes = 12;
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && at + bytes <= file.size(); ++i)
      value = value << 8 | file[file[0] == 'M' ? at + i : at + bytes - 1 - i];
    return value;
  };
  const std::size_t directory = number(4, 4);
  bool is_jpeg = false;
  for (std::size_t i = 0, at = directory + 2; i < number(directory, 2); ++i, at += kEntryBytes) {
    if (number(at, 2) == kDngVersion) return false;
    if (number(at, 2) == kCompression) is_jpeg = number(at + 8, 2) == kJpeg;
  }
  return is_jpeg;
}

}  // namespace vpipe::io
