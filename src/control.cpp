#include "src/control.hpp"

#include <algorithm>

#include "vpipe/trace.hpp"

namespace vpipe {
namespace {

// A batch normally finishes within the spin. One that does not is slow enough for a nap not to matter.
constexpr std::chrono::microseconds kSpin{3000};
constexpr std::chrono::microseconds kNap{200};

constexpr std::array kIssueNames{"issue analyse", "issue look", "issue encode"};

/// A camera's frame has time for a nap, and a robot has other uses for the core.
bool is_in_haste(const Stream* stream) {
  return stream->awaits_backend() && stream->frames_held() > kLiveFramesHeld;
}

}  // namespace

std::shared_ptr<Control> Control::instance() {
  static std::mutex mutex;
  static std::weak_ptr<Control> current;
  const std::lock_guard lock(mutex);
  auto control = current.lock();
  if (!control || control->process_.forked()) current = control = std::make_shared<Control>();
  return control;
}

Control::Control() : thread_([this] { run(); }) {}

Control::~Control() {
  stopping_ = true;
  doorbell_.ring();
  thread_.join();
}

void Control::add(Stream& stream) {
  const std::lock_guard lock(mutex_);
  arriving_.push_back(&stream);
}

void Control::remove(Stream& stream) {
  std::unique_lock lock(mutex_);
  leaving_.push_back(&stream);
  doorbell_.ring();
  dismissed_.wait(lock, [&] { return std::ranges::count(leaving_, &stream) == 0; });
}

void Control::run() {
  auto last_progress = Clock::now();
  while (!stopping_) {
    bool progressed = false;
    admit_and_dismiss();
    for (Group& group : groups_) progressed |= serve(group);

    if (progressed) {
      last_progress = Clock::now();
    } else if (!polls_for(&Stream::awaits_backend)) {
      doorbell_.wait();
      last_progress = Clock::now();
    } else if (Clock::now() - last_progress < kSpin && polls_for(is_in_haste)) {
      std::this_thread::yield();
    } else {
      doorbell_.wait(Clock::now() + kNap);
    }
  }
}

void Control::admit_and_dismiss() {
  const std::lock_guard lock(mutex_);
  for (Stream* stream : arriving_) {
    auto group = std::ranges::find(groups_, &stream->backend(), &Group::backend);
    if (group == groups_.end()) group = groups_.insert(group, {&stream->backend(), {}});
    group->streams.push_back(stream);
  }
  arriving_.clear();

  const auto dismiss = [&](Stream* stream) {
    if (stream->in_flight()) return false;
    for (Group& group : groups_) std::erase(group.streams, stream);
    return true;
  };
  if (std::erase_if(leaving_, dismiss) == 0) return;
  std::erase_if(groups_, [](const Group& group) { return group.streams.empty(); });
  dismissed_.notify_all();
}

bool Control::serve(Group& group) {
  try {
    tasks_.clear();
    group.backend->poll(tasks_);
    for (Task* task : tasks_) task->stream->complete(task);
    bool progressed = !tasks_.empty();
    progressed |= issue(group, Phase::encode);
    progressed |= issue(group, Phase::look);
    progressed |= issue(group, Phase::analyse);
    return progressed;
  } catch (...) {
    bool progressed = false;
    for (Stream* stream : group.streams) {
      progressed |= stream->in_flight();
      stream->forget_frames_in_flight();
      stream->fail(std::current_exception());
    }
    return progressed;
  }
}

bool Control::issue(Group& group, Phase phase) {
  if (!group.backend->has_room(phase)) return false;
  tasks_.clear();
  const std::size_t count = group.streams.size();
  std::size_t& turn = group.turn[static_cast<int>(phase)];
  std::size_t asked = 0;
  for (; asked < count * kMaxBatchRounds && tasks_.size() < kMaxBatchFrames; ++asked)
    group.streams[(turn + asked) % count]->issue(phase, tasks_);
  // Every stream is first in some batch, where even the largest group fits.
  if (!tasks_.empty()) turn += asked < count ? asked : 1;
  if (tasks_.empty()) return false;
  const TraceScope scope("control", kIssueNames[static_cast<int>(phase)]);
  group.backend->enqueue(phase, tasks_);
  return true;
}

template <class Condition>
bool Control::polls_for(Condition condition) const {
  return std::ranges::any_of(groups_, [&](const Group& group) {
    return group.backend->needs_polling() && std::ranges::any_of(group.streams, condition);
  });
}

}  // namespace vpipe
