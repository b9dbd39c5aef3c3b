#include "src/pipeline/control.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "src/pipeline/stream.hpp"
#include "vpipe/trace.hpp"

namespace vpipe {
namespace {

// A batch normally finishes within the spin. One that does not is slow enough for a nap not to matter.
constexpr std::chrono::microseconds kSpin{3000};
constexpr std::chrono::microseconds kNap{200};
/// A camera's frame gets naps of this length in place of the spin.
constexpr std::chrono::microseconds kShortNap{30};
/// Linux would otherwise let each nap run 50 us over.
constexpr unsigned long kTimerSlackNs = 1000;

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
  prctl(PR_SET_TIMERSLACK, kTimerSlackNs);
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
    } else if (Clock::now() - last_progress >= kSpin) {
      news_.wait(Clock::now() + kNap);
    } else if (polls_for(&Stream::should_spin)) {
      std::this_thread::yield();
    } else {
      news_.wait(Clock::now() + kShortNap);
    }
  }
}

void Control::admit_and_dismiss() {
  const std::lock_guard lock(mutex_);
  for (Stream* stream : arriving_) {
    auto device = std::ranges::find(devices_, &stream->backend(), &Device::backend);
    if (device == devices_.end()) device = devices_.insert(device, {&stream->backend(), {}});
    device->streams.push_back(stream);
    owners_[stream->on_backend()] = stream;
  }
  arriving_.clear();

  const auto dismiss = [&](Stream* stream) {
    if (stream->in_flight()) return false;
    for (Device& device : devices_) std::erase(device.streams, stream);
    owners_.erase(stream->on_backend());
    return true;
  };
  if (std::erase_if(leaving_, dismiss) == 0) return;
  std::erase_if(devices_, [](const Device& device) { return device.streams.empty(); });
  dismissed_.notify_all();
}

bool Control::serve(Device& device) {
  try {
    complete(device);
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

void Control::complete(Device& device) {
  completions_.clear();
  device.backend->poll(completions_);
  if (completions_.empty()) return;
  for (const Completion& done : completions_) owners_.at(done.task.stream)->complete(done);
  for (Stream* stream : device.streams) stream->announce();
}

bool Control::issue(Device& device, Phase phase) {
  if (!device.backend->has_room(phase)) return false;
  fill(device, phase);
  if (batch_.tasks.empty()) return false;
  const TraceScope scope("control", kIssueNames[static_cast<int>(phase)]);
  device.backend->enqueue(phase, batch_.tasks);
  return true;
}

/// The first stream whose work is refused heads the next batch. Until its work has room, no other stream's is
/// taken, so small pictures cannot starve large ones.
void Control::fill(Device& device, Phase phase) {
  batch_.phase = phase;
  batch_.macroblocks = 0;
  batch_.tasks.clear();
  std::size_t& turn = device.turn[static_cast<int>(phase)];
  asked_.clear();
  for (std::size_t i = 0; i < device.streams.size(); ++i)
    asked_.push_back((turn + i) % device.streams.size());
  bool refused = false;
  for (batch_.pass = 0; !asked_.empty(); ++batch_.pass) {
    std::size_t kept = 0;
    for (const std::size_t index : asked_) {
      const Offer offer = device.streams[index]->issue(batch_);
      if (offer == Offer::taken) asked_[kept++] = index;
      if (offer == Offer::taken || offer == Offer::none) continue;
      if (!std::exchange(refused, true)) turn = index;
      if (offer == Offer::no_room) return;
    }
    asked_.resize(kept);
  }
}

template <class Condition>
bool Control::polls_for(Condition condition) const {
  return std::ranges::any_of(devices_, [&](const Device& device) {
    return device.backend->needs_polling() && std::ranges::any_of(device.streams, condition);
  });
}

}  // namespace vpipe
