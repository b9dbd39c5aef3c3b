#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <string_view>

#include "vpipe/error.hpp"

namespace vpipe {

/// Throws `UsageError` if reading the byte at `first` or at `last` would crash. Linux reads them for us, and
/// a sandbox that forbids that leaves them unchecked.
inline void require_readable(const void* first, const void* last, std::string_view what) {
  std::array<char, 2> bytes{};
  const iovec to{bytes.data(), bytes.size()};
  const std::array<iovec, 2> from{{{const_cast<void*>(first), 1}, {const_cast<void*>(last), 1}}};
  const ssize_t count = process_vm_readv(getpid(), &to, 1, from.data(), from.size(), 0);
  if (count == 2 || (count < 0 && errno != EFAULT)) return;
  throw UsageError(std::string(what) + (count == 1
                                            ? " runs past the end of its memory: check its size and pitch"
                                            : " is not in host memory: is it on the device, or freed?"));
}

}  // namespace vpipe
