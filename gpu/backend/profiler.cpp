#include "gpu/backend/profiler.hpp"

#include <algorithm>
#include "gpu/platform/profiling.hpp"

#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

/// What a launch that the GPU is already waiting for takes to reach it, once the call has returned.
constexpr std::chrono::microseconds kLaunchLatency{10};

}  // namespace

Profiler::Profiler(int device) : name_("cuda:" + std::to_string(device)), tracks_(device) {
  static constexpr RangeMarker kNvtx{begin_range, end_range};
  set_range_marker(kNvtx);
  gaps_.reserve(kSpanRing);
}

void Profiler::issued(const Batch& batch, Phase phase) {
  const auto ready = [](const Task& task) { return task.waited.ready(); };
  History history{std::ranges::min(batch.tasks(), {}, ready).waited,
                  phase == Phase::analyse && batch.has_host_frames()};
  const auto& entries = batch.timeline().entries;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    // An entry is added before its launch, so that call had returned when the next was added.
    history.waits.submission = i + 1 < entries.size() ? entries[i + 1].added : Clock::now();
    histories_[(batch.first_span() + i) % kSpanRing] = history;
    history.follows_upload = false;
  }
  undrawn_.push_back({&batch, phase});
}

void Profiler::retired(const Batch& batch) {
  const auto launches = batch.launches();
  clock_.observe(batch.timeline().entries.front().added, launches.front().begin, launches.back().end,
                 Clock::now());
  draw_up_to(batch);
}

/// Batches of two phases may share a CUDA stream and retire out of turn, but a track is drawn in order.
void Profiler::draw_up_to(const Batch& batch) {
  const auto own = std::ranges::find(undrawn_, &batch, &InFlight::batch);
  if (own == undrawn_.end()) return;
  const auto draw = [&](const InFlight& other) {
    if (other.batch->last_stream() != batch.last_stream() || !other.batch->done()) return false;
    if (is_tracing()) tracks_.draw_batch(*other.batch, other.phase, clock_);
    return true;
  };
  undrawn_.erase(std::remove_if(undrawn_.begin(), own + 1, draw), own + 1);
}

void Profiler::charge_gaps(const Batch& batch) {
  const auto [first, last] = batch.interval();
  gaps_.assign(batch.gaps().begin(), batch.gaps().end());
  std::ranges::sort(gaps_, {}, &Gap::begin);
  idle_.clear();
  for (const Gap& gap : gaps_) {
    auto [waits, follows_upload] = histories_[gap.next_span];
    const auto begin = clock_.to_host(gap.begin);
    if (waits.submission > begin && !follows_upload) waits.submission += kLaunchLatency;
    charge_gap(begin, clock_.to_host(gap.end), waits,
               follows_upload ? IdleCause::upload : IdleCause::dependency, idle_);
  }
  const auto begin = clock_.to_host(first.elapsed_ns);
  const auto end = clock_.to_host(last.elapsed_ns);
  account(name_, begin, end, idle_);
  if (is_tracing()) tracks_.draw_activity(begin, end, idle_);
}

}  // namespace vpipe::gpu
