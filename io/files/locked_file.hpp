#pragma once

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "io/files/descriptor.hpp"

namespace vpipe::io {

/// Opens or makes a file for appending, and locks it against other processes until it is closed. Its holder
/// may remove or replace it. On a file system with no locks it is only opened. If it fails, `errno` says why,
/// which without `waits` may be EWOULDBLOCK.
[[nodiscard]] inline Descriptor open_locked(const std::filesystem::path& path, bool waits) {
  for (;;) {
    Descriptor file(open_output(path, O_CREAT | O_APPEND));
    if (!file) return file;
    if (flock(file.get(), LOCK_EX | (waits ? 0 : LOCK_NB)) != 0) {
      if (errno == EINTR) continue;
      if (errno == EWOULDBLOCK) return Descriptor(-1);
    }
    struct stat held {};
    struct stat named {};
    if (fstat(file.get(), &held) != 0 || (stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino))
      return file;
  }
}

}  // namespace vpipe::io
