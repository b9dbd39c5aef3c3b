#pragma once

#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "src/backend.hpp"
#include "src/custom_stages.hpp"
#include "src/doorbell.hpp"
#include "src/losses.hpp"
#include "src/scene_cut.hpp"
#include "src/schedule.hpp"

namespace vpipe {

/// A video stream's ring of frames. Each goes round three threads: the feeder fills it, the control thread
/// takes it through the backend, and the drainer reads it and sets it free.
class Stream {
 public:
  Stream(std::shared_ptr<Backend> backend, const VideoFormat& format, const Settings& settings,
         Doorbell& control);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] BackendStream& memory() const { return *memory_; }
  /// Among the process's streams, in the order of their opening.
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int frames_held() const { return rings_.frames; }

  // The feeder's side.

  /// Before the first frame.
  void add_stage(CustomStage stage) { stages_.add(std::move(stage)); }
  /// Before the control thread has it: its frames are runs of a video that others share.
  void join(const Hand& hand) { schedule_.value().join(hand); }
  /// Whether a packet has to be taken before there can be room.
  [[nodiscard]] bool full() const { return pushed_ - oldest_held_ == rings_.frames; }
  /// The next input slot, the same one until it is pushed. Empty if the deadline comes first.
  std::optional<int> acquire(Clock::time_point deadline);
  /// Into the slot that was acquired.
  void push(const Frame& frame, const Directions& directions, const Bitrates& rates);
  [[nodiscard]] std::int64_t pushed() const { return pushed_; }
  void invalidate(std::int64_t pts) { losses_.report(pts); }
  /// The first so many packets must come with no further frame.
  void demand(std::int64_t packets);
  void flush() { demand(pushed_); }
  void finish();

  // The drainer's side.

  /// The next finished frame. Null if the deadline comes first, or when the stream is `drained`.
  Task* pop(Clock::time_point deadline);
  [[nodiscard]] std::int64_t popped() const { return popped_; }
  /// Sleeps until `pop` may have something new to say.
  void await() { drainer_.wait(); }
  void release(Task* task);
  [[nodiscard]] bool drained() const;

  // The control thread's side.

  /// Appends the next frame or group that is ready for `phase`, if any, which then counts as in flight.
  void issue(Phase phase, std::vector<Task*>& batch);
  void complete(Task* task);
  /// Whether the backend holds one of our frames.
  [[nodiscard]] bool in_flight() const { return in_flight_ > 0; }
  /// Whether it does, or a caller's CUDA stream is still copying one in.
  [[nodiscard]] bool awaits_backend() const { return in_flight() || awaits_copy_; }
  void forget_frames_in_flight();

  // Any thread.

  /// Stops the stream: nothing more is issued, and both sides throw `error`. The first one given stays.
  void fail(std::exception_ptr error);
  void throw_if_failed();

  [[nodiscard]] const CustomStages& stages() const { return stages_; }
  /// For the backend. If the stage throws, this stream alone fails.
  void run_stage(int index, const StageBatch& batch);

 private:
  using Queue = boost::lockfree::spsc_queue<Task*>;
  using Moment = std::atomic<Clock::time_point>;

  void issue_analysis(std::vector<Task*>& batch);
  [[nodiscard]] Waits waits_of_group(Phase phase, int frames);
  void take_analysis(Task& task);
  void hand_out(Task* task);

  int number_;
  std::shared_ptr<Backend> backend_;
  Rings rings_;
  std::vector<Task> tasks_;
  CustomStages stages_;

  Queue submitted_;
  Queue done_;
  Doorbell feeder_;
  Doorbell drainer_;
  Doorbell& control_;

  std::atomic<std::int64_t> pushed_ = 0;
  std::atomic<std::thread::id> feeding_thread_;
  std::atomic<bool> finished_ = false;
  Losses losses_;

  std::atomic<bool> has_drainer_ = false;
  std::int64_t popped_ = 0;
  std::vector<bool> is_released_;
  std::atomic<std::int64_t> released_ = 0;
  std::atomic<std::int64_t> oldest_held_ = 0;  ///< The first frame, in display order, that is not released.
  std::atomic<std::int64_t> demanded_ = 0;     ///< Packets that must come with no further frame.

  // These explain the backend's idle time.
  std::vector<Moment> freed_at_;     ///< For each place in the ring.
  std::vector<Moment> released_at_;  ///< For the latest packets, by their count.
  Moment demanded_at_{};
  std::int64_t encodes_issued_ = 0;

  std::atomic<std::int64_t> analysed_ = 0;
  SceneCutDetector scene_cuts_;
  std::optional<Schedule> schedule_;  ///< If the backend encodes.
  int in_flight_ = 0;
  bool awaits_copy_ = false;

  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;

  std::unique_ptr<BackendStream> memory_;  ///< Last, so that settings are refused before it is allocated.
};

}  // namespace vpipe
