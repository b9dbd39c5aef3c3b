// Ctrl-C, SIGTERM and SIGHUP. They remove unfinished outputs and kill the process, except for the first one
// that comes while a `GracefulStop` exists.
#pragma once

#include <functional>

namespace vpipe::tools {

/// Call it before any thread is started, since threads inherit the signal mask.
void watch_interrupts();

class GracefulStop {
 public:
  /// `stop` is called from another thread.
  explicit GracefulStop(std::function<void()> stop);
  GracefulStop(const GracefulStop&) = delete;
  GracefulStop& operator=(const GracefulStop&) = delete;
  ~GracefulStop();
};

/// Dies of the signal that was held back, if any, so that a shell's loop stops too.
void exit_if_interrupted();

}  // namespace vpipe::tools
