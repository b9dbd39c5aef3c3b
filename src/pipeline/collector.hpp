#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "src/pipeline/stream.hpp"

namespace vpipe {

/// A packet that owns what it points to.
struct KeptPacket {
  Packet packet;
  std::vector<std::uint8_t> bytes;
  Clock::time_point kept_since;
};

/// Takes a stream's packets as they come, on a thread of its own, and keeps them in host memory until their
/// turn. In the stream, each would hold a picture's working memory, which is a thousand times as much.
class Collector {
 public:
  /// Past this, the stream waits. Ordinary packets never reach it, but reconstructions may.
  static constexpr std::size_t kMostBytes = std::size_t{1} << 30;

  /// It calls `on_packet` for each packet, and tells `on_failure` what the stream throws.
  Collector(Stream& stream, const VideoFormat& format, std::function<void()> on_packet,
            std::function<void(const std::exception_ptr&)> on_failure);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  /// Stops the stream.
  ~Collector();

  /// The oldest packet, if there is one.
  std::optional<KeptPacket> pop();
  /// Gives the oldest packet, even if it is still on its way. The stream must have been stopped or finished.
  std::optional<KeptPacket> salvage();

 private:
  void run();
  void keep(KeptPacket packet);

  Stream& stream_;
  VideoFormat format_;
  std::function<void()> on_packet_;
  std::function<void(const std::exception_ptr&)> on_failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<KeptPacket> packets_;
  std::size_t bytes_ = 0;
  bool ended_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace vpipe
