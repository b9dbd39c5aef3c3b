// Ctrl-C, SIGTERM, SIGHUP and SIGQUIT. They remove unfinished outputs and kill the process, except for the
// first one that comes while a `GracefulStop` exists.
#pragma once

#include <functional>

namespace vpipe::tools {

/// Call it before any thread is started, since threads inherit the signal mask.
void watch_interrupts();

class GracefulStop {
 public:
  /// `stop` is called from another thread. Unless `on_any_signal`, it is only for Ctrl-C.
  GracefulStop(std::function<void()> stop, bool on_any_signal);
  GracefulStop(const GracefulStop&) = delete;
  GracefulStop& operator=(const GracefulStop&) = delete;
  ~GracefulStop();
};

[[nodiscard]] bool is_interrupted();

/// Ends the process with `status`, or of the signal that was held back, so that a shell's loop stops too. It
/// frees nothing first, since CUDA is slow at that.
[[noreturn]] void exit_now(int status);

}  // namespace vpipe::tools
