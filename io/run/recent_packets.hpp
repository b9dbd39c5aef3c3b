#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "vpipe/io/feed.hpp"

namespace vpipe::io {

/// Measures a feed over its last few seconds.
class RecentPackets {
 public:
  void add(const Packet& packet, std::int64_t now);

  /// Sets the status's rates, latencies and utilization.
  void describe(FeedStatus& status, std::int64_t now) const;

 private:
  struct Record {
    std::int64_t moment;
    std::int64_t bytes;
    std::int64_t latency;
    std::optional<GpuClocks> clocks;
  };

  std::deque<Record> records_;
  std::optional<std::int64_t> known_since_;  ///< The moment of the first packet, or of the last forgotten.
};

}  // namespace vpipe::io
