#include "io/run/encode_loop.hpp"

#include <algorithm>
#include <string>

#include "vpipe/error.hpp"
#include "vpipe/io/reader_options.hpp"
#include "vpipe/trace.hpp"

namespace vpipe::io {

void EncodeLoop::describe(const Encoder& encoder, const RunConfig& config) {
  const std::lock_guard lock(mutex_);
  stats_.encoder = encoder.name();
  stats_.device = encoder.device();
  stats_.config = config;
}

void EncodeLoop::feed(Encoder& encoder, const NextFrame& next) {
  for (std::int64_t number = 0; const auto input = next(); ++number) {
    {
      const std::lock_guard lock(mutex_);
      ++stats_.frames_in;
    }
    try {
      encoder.submit(input->frame, {.idr = input->is_idr});
    } catch (const UsageError& error) {
      // The input is at fault, and not the options.
      throw Error("frame " + std::to_string(number) + ": " + error.what());
    }
  }
}

bool EncodeLoop::drain(Encoder& encoder, const PacketHandler& write, const PacketHandler& observe) {
  while (const auto packet = encoder.receive()) {
    const bool is_delivered = attempt([&] {
      const TraceScope scope("writer", "write");
      write(*packet);
      count(*packet);
      if (observe) observe(*packet);
    });
    if (is_delivered) continue;
    encoder.cancel();
    return false;
  }
  return true;
}

void EncodeLoop::count(const Packet& packet) {
  const double end = static_cast<double>(packet.pts + packet.duration) / kPtsPerSecond;
  const std::lock_guard lock(mutex_);
  stats_.totals.add(packet);
  stats_.video_seconds = std::max(stats_.video_seconds, end);
}

void EncodeLoop::record(const std::exception& error) {
  {
    const std::lock_guard lock(mutex_);
    if (error_) return;
    error_ = std::current_exception();
  }
  on_failure_(error);
}

void EncodeLoop::throw_if_failed() const {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

RunStats EncodeLoop::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace vpipe::io
