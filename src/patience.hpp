#pragma once

#include "src/doorbell.hpp"
#include "src/warn.hpp"

namespace vpipe {

inline constexpr const char* kUndrained =
    "the encoder is full, and nothing has received a packet: use try_submit() and receive(), or a callback";
inline constexpr const char* kUnfed =
    "receive() is waiting for frames on the thread that submits them: call finish() first, or use "
    "try_receive()";

/// A wait that only a mistake is likely to explain is no error, since another thread could still end it.
inline bool wait_or_warn(Doorbell& bell, Clock::time_point deadline, const char* mistake) {
  constexpr std::chrono::seconds kPatience{2};
  if (mistake != nullptr && deadline == kNever) {
    if (bell.wait(Clock::now() + kPatience)) return true;
    warn(mistake);
  }
  return bell.wait(deadline);
}

}  // namespace vpipe
