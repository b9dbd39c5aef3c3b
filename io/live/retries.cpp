#include "io/live/retries.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "io/base/text.hpp"
#include "io/base/url.hpp"

namespace vpipe::io {

bool has_password(const std::string& url) {
  const auto parts = Url::parse(url);
  if (!parts) return false;
  // An SRT stream ID holds one only as in publish:path:user:password.
  const std::string& rest = parts->rest;
  const auto id = std::min(rest.find("streamid="), rest.size());
  return parts->password || std::count(rest.begin() + id, rest.end(), ':') >= 3 ||
         rest.find("pass") != std::string::npos;
}

void throw_network_failure(int status, const std::string& failure, const std::string& url,
                           const Watchdog& watchdog, double timeout_s) {
  const auto because = [&](const std::string& cause) { return failure + ": " + cause; };
  const bool has_secret = has_password(url);
  if (status == AVERROR_HTTP_UNAUTHORIZED) {
    throw PermanentError(because(has_secret ? "wrong user name or password (401 Unauthorized)"
                                            : "it needs a user name and password (401 Unauthorized)"));
  }
  if (status == AVERROR_PROTOCOL_NOT_FOUND) throw PermanentError(because("this FFmpeg lacks that protocol"));
  if (watchdog.expired() || status == AVERROR_EXIT)
    throw Error(because("timed out after " + seconds_text(to_microseconds(timeout_s))));
  if (status == AVERROR_HTTP_FORBIDDEN)
    throw Error(because("this user or password is not allowed there (403 Forbidden)"));
  if (status == AVERROR_HTTP_NOT_FOUND) throw Error(because("the server has no such stream (404 Not Found)"));
  // These two just hang up on a wrong password.
  const bool may_be_password = has_secret && !failure.starts_with("lost") &&
                               (url.starts_with("srt:") || url.starts_with("rtmp")) &&
                               status != AVERROR(ECONNREFUSED);
  const bool is_closed = status == AVERROR_EOF || (status == AVERROR(EIO) && url.starts_with("http"));
  throw Error(because((is_closed ? "the other side closed the connection" : error_text(status)) +
                      (may_be_password ? "; the password or passphrase may be wrong" : "")));
}

void Retries::succeed() {
  if (up_.exchange(true)) return;
  if (!std::exchange(reason_, {}).empty()) spdlog::info("{}{}", name_, was_ever_up() ? " is back" : " is up");
  ++successes_;
  delay_ = kFirstDelay;
}

bool Retries::fail(const std::string& reason) {
  up_ = false;
  if (watchdog_.stopping()) return false;
  if (std::exchange(reason_, reason) != reason) spdlog::warn("{}; trying again", reason);
  // The delay counts from the attempt's start, so that a port which we listen on is never closed for long.
  const bool goes_on = watchdog_.sleep_until(attempt_began_ + delay_);
  delay_ = std::min(2 * delay_, kLongestDelay);
  attempt_began_ = now_us();
  return goes_on;
}

}  // namespace vpipe::io
