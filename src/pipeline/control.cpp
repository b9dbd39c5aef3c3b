#include "src/pipeline/control.hpp"

#include <algorithm>

#include "src/pipeline/stream.hpp"
#include "vpipe/trace.hpp"

namespace vpipe {
namespace {

// A batch normally finishes within the spin. One that does not is slow enough for a nap not to matter.
constexpr std::chrono::microseconds kSpin{3000};
constexpr std::chrono::microseconds kNap{200};

constexpr std::array kIssueNames{"issue analyse", "issue look-ahead", "issue encode"};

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
  news_.set();
  thread_.join();
}

void Control::add(Stream& stream) {
  const std::lock_guard lock(mutex_);
  arriving_.push_back(&stream);
}

void Control::remove(Stream& stream) {
  std::unique_lock lock(mutex_);
  leaving_.push_back(&stream);
  news_.set();
  dismissed_.wait(lock, [&] { return std::ranges::count(leaving_, &stream) == 0; });
}

void Control::run() {
  auto last_progress = Clock::now();
  while (!stopping_) {
    bool progressed = false;
    admit_and_dismiss();
    for (Device& device : devices_) progressed |= serve(device);

    if (progressed) {
      last_progress = Clock::now();
    } else if (!polls_for(&Stream::awaits_backend)) {
      news_.wait();
      last_progress = Clock::now();
    } else if (Clock::now() - last_progress < kSpin && polls_for(&Stream::should_spin)) {
      std::this_thread::yield();
    } else {
      news_.wait(Clock::now() + kNap);
    }
  }
}

void Control::admit_and_dismiss() {
  const std::lock_guard lock(mutex_);
  for (Stream* stream : arriving_) {
    auto device = std::ranges::find(devices_, &stream->backend(), &Device::backend);
    if (device == devices_.end()) device = devices_.insert(device, {&stream->backend(), {}});
    device->streams.push_back(stream);
  }
  arriving_.clear();

  const auto dismiss = [&](Stream* stream) {
    if (stream->in_flight()) return false;
    for (Device& device : devices_) std::erase(device.streams, stream);
    return true;
  };
  if (std::erase_if(leaving_, dismiss) == 0) return;
  std::erase_if(devices_, [](const Device& device) { return device.streams.empty(); });
  dismissed_.notify_all();
}

bool Control::serve(Device& device) {
  try {
    completions_.clear();
    device.backend->poll(completions_);
    for (const Completion& done : completions_)
      (*std::ranges::find(device.streams, done.task.stream, &Stream::on_backend))->complete(done);
    bool progressed = !completions_.empty();
    progressed |= issue(device, Phase::encode);
    progressed |= issue(device, Phase::look_ahead);
    progressed |= issue(device, Phase::analyse);
    return progressed;
  } catch (...) {
    bool progressed = false;
    for (Stream* stream : device.streams) {
      progressed |= stream->in_flight();
      stream->forget_frames_in_flight();
      stream->fail(std::current_exception());
    }
    return progressed;
  }
}

bool Control::issue(Device& device, Phase phase) {
  if (!device.backend->has_room(phase)) return false;
  tasks_.clear();
  const std::size_t count = device.streams.size();
  std::size_t& turn = device.turn[static_cast<int>(phase)];
  std::size_t asked = 0;
  for (; asked < count * kMaxBatchRounds && tasks_.size() < kMaxBatchFrames; ++asked)
    device.streams[(turn + asked) % count]->issue(phase, tasks_);
  // Every stream takes its turn at the head of a batch, where even the largest mini-GOP fits.
  if (!tasks_.empty()) turn += asked < count ? asked : 1;
  if (tasks_.empty()) return false;
  const TraceScope scope("control", kIssueNames[static_cast<int>(phase)]);
  device.backend->enqueue(phase, tasks_);
  return true;
}

template <class Condition>
bool Control::polls_for(Condition condition) const {
  return std::ranges::any_of(devices_, [&](const Device& device) {
    return device.backend->needs_polling() && std::ranges::any_of(device.streams, condition);
  });
}

}  // namespace vpipe
