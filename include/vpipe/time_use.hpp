// Where the time of a GPU goes: to vpipe's kernels, or to waiting for one of five things.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "vpipe/c/export.h"

namespace vpipe {

enum class IdleCause {
  input,       ///< No frame had been submitted.
  upload,      ///< A frame was being copied in.
  submission,  ///< Work was ready, and the control thread had not launched it.
  dependency,  ///< Work was launched, and waited for the last kernel or for another CUDA stream.
  output,      ///< The rings were full of packets that had not been taken.
};

inline constexpr std::array kIdleCauseNames{"input", "upload", "submission", "dependency", "output"};

/// A device's time, from its first kernel to its last frame's completion. Every nanosecond is counted once.
///
/// For "cpu" it is that of the threads that run a `Codec`, which are busy inside it. There, `dependency` is
/// the wait for the CPU's stages, and `output` the time that the caller spends on a packet.
struct TimeUse {
  std::string device{};  ///< "cuda:N" or "cpu".
  std::int64_t busy_ns = 0;
  std::array<std::int64_t, kIdleCauseNames.size()> idle_ns{};  ///< By `IdleCause`.

  [[nodiscard]] std::int64_t elapsed_ns() const {
    std::int64_t sum = busy_ns;
    for (const std::int64_t idle : idle_ns) sum += idle;
    return sum;
  }
};

/// Adds up, from its construction on, the time of all encoders of the process. Any thread.
class VPIPE_API TimeMeter {
 public:
  TimeMeter();
  TimeMeter(const TimeMeter&) = delete;
  TimeMeter& operator=(const TimeMeter&) = delete;
  ~TimeMeter();

  /// Of each device that has completed a frame, by name. It includes every packet received so far.
  [[nodiscard]] std::vector<TimeUse> read() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace vpipe
