// Ctrl-C, SIGTERM, SIGHUP and SIGQUIT. They remove unfinished outputs and kill the process, except for the
// first one that comes while a `GracefulStop` or a `LiveStop` exists.
#pragma once

#include <functional>
#include <utility>

namespace vpipe::tools {

/// Call it before starting any thread. They inherit the signal mask, so their calls are not interrupted.
void watch_interrupts();

class GracefulStop {
 public:
  /// `stop` is called from another thread. Unless `on_any_signal`, it is only for Ctrl-C.
  GracefulStop(std::function<void()> stop, bool on_any_signal);
  GracefulStop(const GracefulStop&) = delete;
  GracefulStop& operator=(const GracefulStop&) = delete;
  ~GracefulStop();
};

/// Any of the signals is the ordinary way to end live work, so all of them call `stop`.
class LiveStop : GracefulStop {
 public:
  explicit LiveStop(std::function<void()> stop) : GracefulStop(std::move(stop), true) {}
};

[[nodiscard]] bool is_interrupted();

/// Ends the process with `status`, or of the signal that was held back, so that a shell's loop stops too. It
/// frees nothing first, since CUDA is slow at that.
[[noreturn]] void exit_now(int status);

}  // namespace vpipe::tools
