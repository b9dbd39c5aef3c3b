#pragma once

#include <pthread.h>

#include <atomic>

#include "vpipe/error.hpp"

namespace vpipe {

/// Remembers the process that made it. A forked child has none of its threads, and CUDA does not work there.
class ForkGuard {
 public:
  [[nodiscard]] bool forked() const { return forks() != process_; }

  void check() const {
    if (forked())
      throw Error("vpipe was in use before a fork, so the child cannot use it: spawn the process instead");
  }

 private:
  /// How many forks lie between the first guard's process and this one. Every call of an encoder asks, and
  /// `getpid` would be a system call.
  static int forks() {
    static std::atomic<int> count = 0;
    [[maybe_unused]] static const int status = pthread_atfork(nullptr, nullptr, [] { ++count; });
    return count;
  }

  int process_ = forks();
};

}  // namespace vpipe
