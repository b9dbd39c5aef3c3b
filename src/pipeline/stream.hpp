#pragma once

#include <boost/lockfree/spsc_queue.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "src/pipeline/backend.hpp"
#include "src/pipeline/control.hpp"
#include "src/pipeline/losses.hpp"
#include "src/pipeline/schedule.hpp"
#include "src/pipeline/session.hpp"
#include "src/plan/scene_cut.hpp"

namespace vpipe {

/// What a stream is made of. src/api/open_session.cpp chooses the parts.
struct StreamParts {
  Rings rings;
  std::shared_ptr<Syntax> syntax;
  std::shared_ptr<Backend> backend;
  std::function<std::unique_ptr<BackendStream>(const StreamConfig&)> open;
  std::optional<Shard> shard{};  ///< Set if the stream codes only some chunks of a video.
};

/// A video stream on one backend, with its ring of frames. Each frame goes round three threads: the feeder
/// fills it, the control thread takes it through the backend, and the drainer reads it and releases it.
///
/// Once it has had a frame, it must be stopped with `fail` before it is destroyed.
class Stream : public Session {
 public:
  Stream(const VideoFormat& format, const Settings& settings, StreamParts parts);
  ~Stream() override;

  void add_stage(CustomStage stage) final;
  [[nodiscard]] bool full() const final { return pushed() - oldest_held_ == rings_.frames; }
  bool wait_for_room(Clock::time_point deadline) final;
  [[nodiscard]] MutablePicture next_picture() final { return on_backend_->host_picture(next_slot()); }
  void push(const Frame& frame, const Directions& directions, const Bitrates& rates) final;
  void invalidate(std::int64_t pts) final { losses_.report(pts); }
  void flush() final { flush_first(pushed()); }
  /// Makes the first `packets` come, with no wait for later frames.
  void flush_first(std::int64_t packets);
  void finish() final;

  /// What it throws also fails the stream, so that the feeder does not wait for room for ever.
  std::optional<Packet> receive(Clock::time_point deadline) final;

  void fail(const std::exception_ptr& error) final;
  [[nodiscard]] std::string device() const final { return backend_->name(); }
  [[nodiscard]] std::size_t device_memory() const final { return on_backend_->device_memory(); }
  [[nodiscard]] std::vector<std::string> stage_names() const final { return stages_.names(); }

  // The control thread's side.

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const BackendStream* on_backend() const { return on_backend_.get(); }
  /// Appends the next frame or mini-GOP that is ready for the batch's phase, if there is one. It then counts
  /// as in flight.
  Offer issue(BatchDraft& batch);
  void complete(const Completion& done);
  /// Wakes the threads for which `complete` had news. Waking them for each frame of a batch would take
  /// longer.
  void announce();
  /// Whether the backend holds one of our frames.
  [[nodiscard]] bool in_flight() const { return in_flight_ > 0; }
  /// Whether it does, or a caller's CUDA stream is still copying one in.
  [[nodiscard]] bool awaits_backend() const { return in_flight() || awaits_copy_; }
  /// Whether the control thread should spin for that. A camera's frame has time for a nap, and a robot has
  /// other uses for the core.
  [[nodiscard]] bool should_spin() const { return awaits_backend() && !rings_.is_live(); }
  /// For a backend that has died.
  void forget_frames_in_flight();

 protected:
  /// A frame, from its submission until it is released. Only the stream writes it.
  struct Held {
    Input input{};
    const Plan* plan = nullptr;  ///< Set once it is encoded.
    Clock::time_point submitted{};
    Clock::time_point waiting_since{};
    Waits waited{};  ///< What it waited for before its latest phase.
    FrameStats stats{};
    std::optional<Picture> picture{};  ///< See `Completion::picture`.
  };

  virtual std::optional<Packet> next_packet(Clock::time_point deadline);
  /// The next finished frame. Null if the deadline comes first, or if no frame is left.
  const Held* pop(Clock::time_point deadline);
  void release(const Held& frame);
  [[nodiscard]] int number() const { return on_backend_->config().number; }
  [[nodiscard]] const Syntax& syntax() const { return *syntax_; }

 private:
  using Queue = boost::lockfree::spsc_queue<Held*>;
  using Moment = std::atomic<Clock::time_point>;

  [[nodiscard]] int next_slot() const { return static_cast<int>(pushed() % rings_.inputs); }
  Held& held(std::int64_t frame) { return held_[frame % rings_.frames]; }
  void flush_next_packet() final { flush_first(popped() + 1); }

  Offer issue_analysis(BatchDraft& batch);
  [[nodiscard]] Waits waits_of_mini_gop(Phase phase, int frames);
  void complete_analysis(const Completion& done, Held& frame);
  void hand_out(Held& frame);

  std::shared_ptr<Control> control_ = Control::instance();
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Syntax> syntax_;
  Rings rings_;
  Geometry size_;
  std::vector<Held> held_;
  CustomStages stages_{[this](const std::exception_ptr& error) { Stream::fail(error); }};
  Queue submitted_;
  Queue done_;

  Losses losses_;
  std::atomic<std::int64_t> flushed_packets_ = 0;

  const Held* lent_ = nullptr;  ///< The frame that the last packet points into.
  std::exception_ptr receive_error_;
  std::vector<bool> is_released_;
  std::atomic<std::int64_t> released_ = 0;
  std::atomic<std::int64_t> oldest_held_ = 0;  ///< The first frame, in display order, that is not released.

  // These explain the backend's idle time.
  std::vector<Moment> freed_at_;     ///< For each place in the ring.
  std::vector<Moment> released_at_;  ///< For the latest packets, by their count.
  Moment flushed_at_{};
  std::int64_t encodes_issued_ = 0;

  std::atomic<std::int64_t> analysed_ = 0;
  SceneCutDetector scene_cuts_;
  std::optional<ClipCutter> clips_;
  std::optional<Shard> shard_;
  std::optional<Schedule> schedule_;  ///< Empty unless the backend encodes.
  int in_flight_ = 0;
  bool awaits_copy_ = false;
  bool has_news_for_feeder_ = false;
  bool has_news_for_drainer_ = false;

  std::unique_ptr<BackendStream> on_backend_;
};

}  // namespace vpipe
