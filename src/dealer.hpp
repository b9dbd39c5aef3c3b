#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "src/collector.hpp"
#include "src/decode_times.hpp"
#include "src/route.hpp"

namespace vpipe {

/// Deals a video's runs to a channel on each of `Settings::gpus`, and gives their packets as one stream. Each
/// channel has room for a run beside what it needs to work, so the feeder can go on to the next at once.
class Dealer final : public Route {
 public:
  Dealer(const VideoFormat& format, const Settings& settings);

  Channel& next() override { return channels_[deal_.hand_of(pushed_)]; }
  void check(const Frame& frame, const Directions& directions) const override;
  void add_stage(CustomStage stage) override;
  [[nodiscard]] bool full() const override;
  std::optional<int> acquire(Clock::time_point deadline) override;
  void push(const Frame& frame, const Directions& directions, const Bitrates& rates) override;
  [[nodiscard]] std::int64_t pushed() const override { return pushed_; }
  void finish() override;

  [[nodiscard]] std::int64_t popped() const override { return popped_; }
  void await() override { drainer_.wait(); }
  [[nodiscard]] bool drained() const override { return finished_ && popped_ == pushed_; }

  void fail(const std::exception_ptr& error) override;

 private:
  void open_channels(const VideoFormat& format, const Settings& settings, int spare_frames);
  std::optional<Packet> next_packet(Clock::time_point deadline) override;
  std::optional<KeptPacket> collect(Collector& collector);
  Packet lend(KeptPacket kept);

  Deal deal_;
  int reordering_;  ///< How many frames a packet can be late.
  bool spans_gpus_;
  int capacity_ = 0;  ///< Of each channel: the frames whose packets have not been received.
  Doorbell feeder_;
  Doorbell drainer_;

  std::atomic<std::int64_t> pushed_ = 0;
  std::atomic<std::thread::id> feeding_thread_;
  std::atomic<bool> finished_ = false;
  std::mutex times_mutex_;
  DecodeTimes times_;

  std::atomic<std::int64_t> popped_ = 0;
  std::atomic<bool> has_drainer_ = false;
  std::optional<KeptPacket> lent_;

  std::deque<Collector> collectors_;  ///< Last, since their threads use the rest.
};

}  // namespace vpipe
