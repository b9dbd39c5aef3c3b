#include "src/pipeline/session.hpp"

#include <spdlog/spdlog.h>

namespace vpipe {
namespace {

constexpr const char* kUndrained =
    "the encoder is full, and nothing has received a packet: use try_submit() and receive(), or a callback";
constexpr const char* kUnfed =
    "receive() is waiting for frames on the thread that submits them: call finish() first, or use "
    "try_receive()";

/// Warns of a stall that the caller's `mistake` is likely to explain. It is no error, because another thread
/// could still end the wait.
bool wait_or_warn(AutoResetEvent& event, Clock::time_point deadline, const char* mistake) {
  constexpr std::chrono::seconds kStall{2};
  if (mistake != nullptr && deadline == kNever) {
    if (event.wait(Clock::now() + kStall)) return true;
    spdlog::warn("{}", mistake);
  }
  return event.wait(deadline);
}

}  // namespace

bool Session::feeder_sleeps(Clock::time_point deadline) {
  return wait_or_warn(feeder_, deadline, full() && !has_drainer_ ? kUndrained : nullptr);
}

bool Session::drainer_sleeps(Clock::time_point deadline) {
  // If the thread that feeds is about to sleep, the frames that the look-ahead wants would never come.
  const bool feeds = feeding_thread_ == std::this_thread::get_id();
  if (feeds && popped_ < pushed_) flush_next_packet();
  return wait_or_warn(drainer_, deadline, feeds && popped_ == pushed_ ? kUnfed : nullptr);
}

void Session::count_push() {
  feeding_thread_ = std::this_thread::get_id();
  ++pushed_;
}

void Session::finish() {
  finished_ = true;
  drainer_.set();
}

void Session::fail(const std::exception_ptr& error) {
  {
    const std::lock_guard lock(error_mutex_);
    if (!error_) error_ = error;
  }
  failed_ = true;
  feeder_.set();
  drainer_.set();
}

void Session::throw_if_failed() {
  if (!failed_) return;
  const std::lock_guard lock(error_mutex_);
  std::rethrow_exception(error_);
}

}  // namespace vpipe
