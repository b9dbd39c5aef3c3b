#include <atomic>
#include <mutex>

#include "src/profile/idle.hpp"

namespace vpipe {

struct TimeMeter::State {
  void add(const std::string& device, Clock::time_point begin, Clock::time_point end,
           std::span<const IdleStretch> idle) {
    auto use = std::ranges::lower_bound(devices, device, {}, &TimeUse::device);
    if (use == devices.end() || use->device != device) {
      // The device may have been used before, and idle since. Its time starts with its first work for us.
      begin = std::max(begin, started);
      for (; !idle.empty() && idle.front().begin <= begin; idle = idle.subspan(1))
        begin = std::max(begin, idle.front().end);
      if (end <= begin) return;
      use = devices.insert(use, {device});
    }
    use->busy_ns += std::chrono::nanoseconds(end - begin).count();
    for (const IdleStretch& stretch : idle) {
      const std::int64_t length = std::chrono::nanoseconds(stretch.end - stretch.begin).count();
      use->idle_ns[static_cast<int>(stretch.cause)] += length;
      use->busy_ns -= length;
    }
  }

  Clock::time_point started = Clock::now();
  std::vector<TimeUse> devices;
};

namespace {

struct Meters {
  std::mutex mutex;
  std::vector<TimeMeter::State*> running;
  std::atomic<int> count = 0;

  /// Never destroyed: the control thread may outlive `main`.
  static Meters& all() {
    static auto& meters = *new Meters;
    return meters;
  }
};

}  // namespace

TimeMeter::TimeMeter() : state_(std::make_unique<State>()) {
  const std::lock_guard lock(Meters::all().mutex);
  Meters::all().running.push_back(state_.get());
  ++Meters::all().count;
}

TimeMeter::~TimeMeter() {
  const std::lock_guard lock(Meters::all().mutex);
  std::erase(Meters::all().running, state_.get());
  --Meters::all().count;
}

std::vector<TimeUse> TimeMeter::read() const {
  const std::lock_guard lock(Meters::all().mutex);
  return state_->devices;
}

void account(const std::string& device, Clock::time_point begin, Clock::time_point end,
             std::span<const IdleStretch> idle) {
  Meters& meters = Meters::all();
  if (meters.count == 0) return;
  const std::lock_guard lock(meters.mutex);
  for (TimeMeter::State* meter : meters.running) meter->add(device, begin, end, idle);
}

}  // namespace vpipe
