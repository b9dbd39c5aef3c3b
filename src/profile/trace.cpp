#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "src/profile/trace_text.hpp"
#include "src/profile/tracing.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// These events take 8 MiB, and last for over half a second of the fastest encoding.
constexpr std::size_t kQueuedEvents = 1 << 17;
constexpr std::chrono::milliseconds kWritingPeriod{20};

/// The writer swaps `events` for an empty vector, so those who record wait only for each other's copies.
struct EventQueue {
  std::mutex mutex;
  std::condition_variable closing;
  std::vector<TraceEvent> events;
  std::int64_t dropped = 0;
  bool is_taken = false;  ///< From a trace's start until its writer has ended.
  std::atomic<bool> is_open = false;

  /// Never destroyed: the control thread may outlive `main`.
  static EventQueue& instance() {
    static auto& queue = *new EventQueue;
    return queue;
  }
};

std::atomic<const RangeMarker*> range_marker = nullptr;

Track own_track(const char* name) {
  thread_local const auto id = static_cast<int>(syscall(SYS_gettid));  // gettid() needs glibc 2.30.
  return {kHost, id, name};
}

}  // namespace

bool is_tracing() {
  return EventQueue::instance().is_open.load(std::memory_order_relaxed);
}

void record(std::span<const TraceEvent> events) {
  EventQueue& queue = EventQueue::instance();
  const std::lock_guard lock(queue.mutex);
  if (!queue.is_open) return;
  if (queue.events.size() + events.size() > kQueuedEvents) {
    queue.dropped += std::ssize(events);
  } else {
    queue.events.insert(queue.events.end(), events.begin(), events.end());
  }
}

void set_range_marker(const RangeMarker& marker) {
  range_marker = &marker;
}

class Trace::State {
 public:
  explicit State(std::function<void(std::string_view)> write) : write_(std::move(write)) {
    taken_.reserve(kQueuedEvents);
    const std::lock_guard lock(queue_.mutex);
    if (queue_.is_taken) throw UsageError("a trace is already open, and a process has one at a time");
    queue_.events.reserve(kQueuedEvents);
    writing_ = std::async(std::launch::async, [this] { return run(); });
    queue_.dropped = 0;
    queue_.is_open = queue_.is_taken = true;
  }

  std::int64_t close() {
    std::call_once(closed_, [this] {
      std::unique_lock lock(queue_.mutex);
      queue_.is_open = false;
      queue_.closing.notify_all();
      lock.unlock();
      writing_.wait();
      lock.lock();
      queue_.events = std::vector<TraceEvent>();
      queue_.is_taken = false;
    });
    return writing_.get();
  }

  std::atomic<bool> has_frames = false;

 private:
  std::int64_t run() {
    std::int64_t dropped = 0;
    for (bool is_last = false; !is_last;) {
      std::unique_lock lock(queue_.mutex);
      is_last = queue_.closing.wait_for(lock, kWritingPeriod, [this] { return !queue_.is_open; });
      taken_.swap(queue_.events);
      const std::int64_t lost = std::exchange(queue_.dropped, 0);
      lock.unlock();
      for (const TraceEvent& event : taken_) text_.add(event);
      if (!has_frames && std::ranges::count(taken_, TraceEvent::Kind::arrow_start, &TraceEvent::kind) > 0)
        has_frames = true;
      taken_.clear();
      if (lost > 0) text_.add_loss(Clock::now(), lost);
      dropped += lost;
      if (is_last) text_.finish(dropped);
      if (!text_.piece().empty()) write_(text_.piece());
      text_.forget_piece();
    }
    return dropped;
  }

  EventQueue& queue_ = EventQueue::instance();
  std::function<void(std::string_view)> write_;
  std::vector<TraceEvent> taken_;
  TraceText text_{getpid(), Clock::now()};
  std::once_flag closed_;
  std::shared_future<std::int64_t> writing_;
};

Trace::Trace(std::function<void(std::string_view)> write) {
  if (!write) throw UsageError("a trace needs a function to write with");
  state_ = std::make_unique<State>(std::move(write));
}

Trace::~Trace() {
  try {
    close();
  } catch (...) {  // Whoever wants to know calls `close`.
  }
}

std::int64_t Trace::close() {
  return state_->close();
}

bool Trace::has_frames() const {
  return state_->has_frames;
}

TraceScope::TraceScope(const char* thread, const char* name) : thread_(thread), name_(name) {
  if (is_tracing()) begin_ = Clock::now();
  if (const RangeMarker* marker = range_marker) {
    marker->begin(name);
    end_range_ = marker->end;
  }
}

TraceScope::~TraceScope() {
  if (end_range_ != nullptr) end_range_();
  if (begin_ == Clock::time_point()) return;
  const TraceEvent slice{.track = own_track(thread_), .name = name_, .begin = begin_, .end = Clock::now()};
  record({&slice, 1});
}

FrameScope::~FrameScope() {
  if (begin_ == Clock::time_point()) return;
  const Track track = own_track(thread_);
  record(std::array{TraceEvent{.track = track,
                               .name = name_,
                               .begin = std::exchange(begin_, {}),
                               .end = Clock::now(),
                               .stream = stream_,
                               .frame = frame_},
                    TraceEvent{.kind = arrow_, .track = track, .stream = stream_, .frame = frame_}});
}

}  // namespace vpipe
