#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "io/live/watchdog.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

/// A failure that only someone who changes the options can mend, such as a wrong password.
class PermanentError : public Error {
 public:
  using Error::Error;
};

/// Guesses whether `url` holds a password. It only chooses the words of a message, so a wrong guess reveals
/// nothing.
[[nodiscard]] bool has_password(const std::string& url);

/// Throws, as "`failure`: the cause", for FFmpeg's `status` on a connection to `url`.
[[noreturn]] void throw_network_failure(int status, const std::string& failure, const std::string& url,
                                        const Watchdog& watchdog, double timeout_s);

/// Paces the attempts to reach a source or an output, and logs each loss and each return once.
class Retries {
 public:
  Retries(std::string name, Watchdog& watchdog) : name_(std::move(name)), watchdog_(watchdog) {}

  /// Call it when the present attempt has carried video.
  void succeed();

  /// Sleeps until the next attempt is due. False if the watchdog is stopping.
  bool fail(const std::string& reason);

  void end() { up_ = false; }

  // Any thread may call these.
  [[nodiscard]] bool up() const { return up_; }
  [[nodiscard]] bool was_ever_up() const { return successes_ > 0; }
  [[nodiscard]] std::int64_t reconnects() const { return std::max<std::int64_t>(successes_ - 1, 0); }

 private:
  static constexpr std::int64_t kFirstDelay = 100 * kMillisecond;
  static constexpr std::int64_t kLongestDelay = 3 * kSecond;

  std::string name_;
  Watchdog& watchdog_;
  std::int64_t attempt_began_ = now_us();
  std::int64_t delay_ = kFirstDelay;
  std::string reason_;
  std::atomic<bool> up_ = false;
  std::atomic<std::int64_t> successes_ = 0;
};

}  // namespace vpipe::io
