#pragma once

#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "backend.hpp"
#include "doorbell.hpp"
#include "picture_order.hpp"
#include "scene_cut.hpp"

namespace vpipe {

/// A video stream's ring of slots. Each goes round three threads: the feeder fills it, the control thread
/// takes it through the backend, and the drainer reads it and sets it free.
class Stream {
 public:
  Stream(std::shared_ptr<Backend> backend, const VideoFormat& format, const Settings& settings,
         Doorbell& control);

  [[nodiscard]] Backend& backend() const { return *backend_; }

  // The feeder's side.

  /// The next free slot, the same one until it is pushed. Null if there is none and `wait` is false.
  Task* acquire(bool wait);
  void push(const Frame& frame);
  void finish();

  // The drainer's side.

  /// The next finished slot. Null if there is none and `wait` is false, or when the stream is `drained`.
  Task* pop(bool wait);
  void release(Task* task);
  [[nodiscard]] bool drained() const;

  // The control thread's side.

  /// The next frame that is ready for `phase`, which then counts as in flight; null if there is none.
  Task* issue(Phase phase);
  void complete(Task* task);
  /// Whether the backend holds one of our frames.
  [[nodiscard]] bool in_flight() const { return in_flight_ > 0; }
  /// Whether it does, or a caller's CUDA stream is still copying one in.
  [[nodiscard]] bool awaits_backend() const { return in_flight() || awaits_copy_; }
  void forget_frames_in_flight();

  // Any thread.

  /// Stops the stream: nothing more is issued, and both sides throw `error`. The first one given stays.
  void fail(std::exception_ptr error);

 private:
  using Queue = boost::lockfree::spsc_queue<Task*>;

  void throw_if_failed();
  void plan(Task& task);

  std::shared_ptr<Backend> backend_;
  std::vector<Task> tasks_;
  std::unique_ptr<BackendStream> memory_;

  Queue free_;
  Queue submitted_;
  Queue analysed_;
  Queue done_;
  Doorbell feeder_;
  Doorbell drainer_;
  Doorbell& control_;

  std::atomic<std::int64_t> pushed_ = 0;
  std::atomic<bool> finished_ = false;
  std::int64_t popped_ = 0;

  SceneCutDetector scene_cuts_;
  PictureOrder order_;
  int in_flight_ = 0;
  bool awaits_copy_ = false;

  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace vpipe
