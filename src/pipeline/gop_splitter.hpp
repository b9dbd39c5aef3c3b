#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "src/pipeline/collector.hpp"
#include "src/pipeline/shard.hpp"
#include "src/plan/decode_times.hpp"

namespace vpipe {

/// GOP-parallel encoding. It sends a video's chunks to a stream on each of `Settings::gpus`, and joins their
/// packets again. Each stream has room for a chunk beside what it needs to work, so the feeder can go on to
/// the next at once.
class GopSplitter final : public Session {
 public:
  using OpenStream = std::function<std::unique_ptr<Stream>(const Settings&, const Shard&)>;

  GopSplitter(const VideoFormat& format, const Settings& settings, const OpenStream& open);

  void add_stage(CustomStage stage) override;
  void check(const Frame& frame, const Directions& directions) const override;
  [[nodiscard]] bool full() const override;
  bool wait_for_room(Clock::time_point deadline) override;
  [[nodiscard]] MutablePicture next_picture() override { return next().next_picture(); }
  void push(const Frame& frame, const Directions& directions, const Bitrates& rates) override;
  void invalidate(std::int64_t pts) override { next().invalidate(pts); }
  void flush() override;
  void finish() override;

  std::optional<Packet> receive(Clock::time_point deadline) override;

  void fail(const std::exception_ptr& error) override;
  void throw_if_failed() override;
  [[nodiscard]] std::string device() const override;
  [[nodiscard]] std::size_t device_memory() const override;

 private:
  /// The stream that gets the next frame.
  Stream& next() { return *streams_[chunking_.shard_of(pushed())]; }
  void open_streams(const VideoFormat& format, const Settings& settings, const OpenStream& open,
                    int spare_frames);
  void flush_next_packet() override;
  std::optional<KeptPacket> collect();
  Packet lend(KeptPacket kept);

  Chunking chunking_;
  int reordering_;  ///< How many frames a packet can be late.
  bool spans_gpus_;
  int capacity_ = 0;  ///< The most frames that one stream holds whose packets have not been received.
  std::vector<std::unique_ptr<Stream>> streams_;

  std::mutex times_mutex_;
  DecodeTimes times_;

  std::optional<KeptPacket> lent_;
  std::deque<Collector> collectors_;  ///< These come last, because their threads use the rest.
};

}  // namespace vpipe
