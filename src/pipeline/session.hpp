#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "src/base/auto_reset_event.hpp"
#include "vpipe/codec.hpp"
#include "vpipe/custom_stage.hpp"
#include "vpipe/encoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe {

/// Takes an `Encoder`'s frames and gives its packets. A `Stream` does that on one backend, and a
/// `GopSplitter` on several GPUs. This class holds what they share: how the thread that feeds and the thread
/// that drains wait for each other. One thread may do both.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  // The feeder's side.

  /// Must come before the first frame.
  virtual void add_stage(CustomStage stage) = 0;
  /// Throws `UsageError` for what this kind of session cannot take.
  virtual void check(const Frame& /*frame*/, const Directions& /*directions*/) const {}
  /// Whether a packet has to be received before there can be room for a frame.
  [[nodiscard]] virtual bool full() const = 0;
  /// Returns false if the deadline comes first. Otherwise the next frame has a slot, which stays until it is
  /// pushed.
  virtual bool wait_for_room(Clock::time_point deadline) = 0;
  /// The host memory of that slot.
  [[nodiscard]] virtual MutablePicture next_picture() = 0;
  virtual void push(const Frame& frame, const Directions& directions, const Bitrates& rates) = 0;
  [[nodiscard]] std::int64_t pushed() const { return pushed_; }
  virtual void invalidate(std::int64_t pts) = 0;
  /// Makes the packets of all frames so far come, with no wait for later frames.
  virtual void flush() = 0;
  virtual void finish();

  // The drainer's side.

  /// Empty if the deadline comes first, or once the session is `drained`.
  virtual std::optional<Packet> receive(Clock::time_point deadline) = 0;
  /// How many frames the drainer has taken.
  [[nodiscard]] std::int64_t popped() const { return popped_; }
  /// Sleeps until `receive` may have something new to say.
  void wait_for_news() { drainer_.wait(); }
  [[nodiscard]] virtual bool drained() const { return all_popped(); }

  // Any thread.

  /// Stops the session: no more work is issued, and both sides throw `error`. Only the first error is kept.
  virtual void fail(const std::exception_ptr& error);
  virtual void throw_if_failed();
  [[nodiscard]] virtual std::string encoder_name() const { return "gpu"; }
  [[nodiscard]] virtual Codec::Abilities abilities() const { return {true, true, true}; }
  [[nodiscard]] virtual std::string device() const = 0;
  [[nodiscard]] virtual std::size_t device_memory() const = 0;
  [[nodiscard]] virtual std::vector<std::string> stage_names() const { return {}; }

 protected:
  /// Blocks the feeder until the session is not `full` and `is_ready()`. False if the deadline comes first.
  template <class Ready>
  bool feeder_waits(Clock::time_point deadline, Ready is_ready) {
    if (finished_) throw UsageError("a frame was submitted after finish()");
    do {
      throw_if_failed();
      if (!full() && is_ready()) return true;
    } while (feeder_sleeps(deadline));
    return false;
  }

  /// Blocks the drainer until `poll()` gives something, and returns that. The result is empty if the deadline
  /// comes first, or if no frame is left. `poll` throws the session's error, once nothing from before it is
  /// left.
  template <class Poll>
  auto drainer_waits(Clock::time_point deadline, Poll poll) -> decltype(poll()) {
    has_drainer_ = true;
    do {
      if (auto found = poll()) return found;
    } while (deadline != kAtOnce && !all_popped() && drainer_sleeps(deadline));
    return {};
  }

  /// Makes the packet that the drainer waits for come, with no wait for later frames.
  virtual void flush_next_packet() = 0;

  void count_push();
  void count_pop() { ++popped_; }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool all_popped() const { return finished_ && popped_ == pushed_; }
  void wake_feeder() { feeder_.set(); }
  void wake_drainer() { drainer_.set(); }

 private:
  bool feeder_sleeps(Clock::time_point deadline);
  bool drainer_sleeps(Clock::time_point deadline);

  AutoResetEvent feeder_;
  AutoResetEvent drainer_;
  std::atomic<std::int64_t> pushed_ = 0;
  std::atomic<std::int64_t> popped_ = 0;
  std::atomic<std::thread::id> feeding_thread_;
  std::atomic<bool> has_drainer_ = false;
  std::atomic<bool> finished_ = false;

  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace vpipe
