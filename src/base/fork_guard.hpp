#pragma once

#include <unistd.h>

#include "vpipe/error.hpp"

namespace vpipe {

/// Remembers the process that made it. A forked child has none of its threads, and CUDA does not work there.
class ForkGuard {
 public:
  [[nodiscard]] bool forked() const { return getpid() != process_; }

  void check() const {
    if (forked())
      throw Error("vpipe was in use before a fork, so the child cannot use it: spawn the process instead");
  }

 private:
  pid_t process_ = getpid();
};

}  // namespace vpipe
