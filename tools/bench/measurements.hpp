#pragma once

#include <atomic>
#include <ctime>
#include <mutex>
#include <vector>

#include "tools/common/stopwatch.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

/// The figures of a run, from `start` to the last packet.
class Measurements {
 public:
  /// `run` gives the encoder's name and the configuration.
  Measurements(std::int64_t expected_packets, io::RunStats run);

  /// Call it just before the first frame is submitted.
  void start();

  /// Returns the moment that many `seconds` after `start`. Any thread may call it.
  [[nodiscard]] Stopwatch::Clock::time_point moment(double seconds) const { return clock_.moment(seconds); }

  /// Counts a paced frame that the encoder had not taken when the next was due. Any thread may call it.
  void count_late_frame() { ++late_frames_; }

  /// Any thread may call it.
  void add(const Packet& packet);

  /// Call it once every packet has been added.
  [[nodiscard]] std::vector<io::JsonMember> results();

  // These are for after `results`.
  [[nodiscard]] const io::RunStats& stats() const { return stats_; }
  [[nodiscard]] double seconds() const { return last_packet_s_; }

 private:
  Stopwatch clock_;
  std::clock_t cpu_at_start_ = 0;
  std::mutex mutex_;
  io::RunStats stats_;
  io::Totals& totals_ = stats_.totals;
  TimeMeter meter_;
  std::vector<float> latencies_ms_;
  std::vector<float> key_latencies_ms_;
  std::vector<float> capture_latencies_ms_;
  std::atomic<std::int64_t> late_frames_ = 0;
  double last_packet_s_ = 0;
};

}  // namespace vpipe::tools
