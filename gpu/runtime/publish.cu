#include "gpu/runtime/kernel.cuh"
#include "gpu/runtime/publish.hpp"

namespace vpipe::gpu {
namespace {

constexpr int kThreads = 256;

/// The parts of all spans that lie between the last reading and `now`.
struct Window {
  std::int64_t begins[kSpanRing];
  std::int64_t ends[kSpanRing];
  std::int16_t spans[kSpanRing];  ///< Their places in the ring.
  std::int64_t now;
  std::int64_t earliest;
  std::int64_t busy[kThreads];
  int count;
  int gaps;
};

VPIPE_DEVICE void collect(const Span* ring, std::int64_t since, Window& window) {
  for (int i = simt::thread(); i < kSpanRing; i += kThreads) {
    const int running = simt::load_relaxed(&ring[i].running);
    const std::int64_t begin = std::max(simt::load_relaxed(&ring[i].begin), since);
    const std::int64_t end =
        running > 0 ? window.now : std::min(simt::load_relaxed(&ring[i].end), window.now);
    // A span that has only just begun is kept, since it ends a gap. That includes the publishing kernel's
    // own.
    if (running < 0 || begin == 0 || end < begin || (end == begin && running == 0)) continue;
    const int place = simt::atomic_add(&window.count, 1);
    window.begins[place] = begin;
    window.ends[place] = end;
    window.spans[place] = static_cast<std::int16_t>(i);
  }
}

/// This thread's part of the time in which any span was running. A span counts for the time that those which
/// began before it leave uncovered. If they had all ended when it began, it ends a gap.
VPIPE_DEVICE std::int64_t share_of_union(std::int64_t since, Window& window, Gap* gaps) {
  std::int64_t busy = 0;
  for (int i = simt::thread(); i < window.count; i += kThreads) {
    const std::int64_t begin = window.begins[i];
    std::int64_t covered = since;
    for (int j = 0; j < window.count; ++j) {
      if (window.begins[j] < begin || (window.begins[j] == begin && j < i))
        covered = std::max(covered, window.ends[j]);
    }
    if (covered == 0) window.earliest = begin;
    if (covered != 0 && covered < begin)
      gaps[simt::atomic_add(&window.gaps, 1)] = {covered, begin, window.spans[i]};
    busy += std::max<std::int64_t>(window.ends[i] - std::max(begin, covered), 0);
  }
  return busy;
}

VPIPE_DEVICE void read_clocks(const Span* ring, GpuClocks& clocks, Window& window, Report& report) {
  GpuClocks last = clocks;
  if (simt::thread() == 0) {
    window.earliest = window.now = simt::now_ns();
    window.count = window.gaps = 0;
  }
  simt::sync_block();
  collect(ring, last.elapsed_ns, window);
  simt::sync_block();
  window.busy[simt::thread()] = share_of_union(last.elapsed_ns, window, report.gaps);
  simt::sync_block();
  if (simt::thread() != 0) return;
  if (last.elapsed_ns == 0)
    last.elapsed_ns = window.earliest;  // A GPU's first interval starts with its first kernel.
  GpuClocks reading{window.now, last.busy_ns};
  for (int i = 0; i < kThreads && i < window.count; ++i) reading.busy_ns += window.busy[i];
  clocks = reading;
  report.interval = {last, reading};
  report.gap_count = window.gaps;
}

__global__ void __launch_bounds__(kThreads)
    publish_kernel(Span* ring, int first, int launches, GpuClocks* clocks, Report* report) {
  __shared__ Window window;
  Span* own = &ring[(first + launches) % kSpanRing];
  simt::wait_for_last_kernel();
  open_span(own, 1);
  for (int i = simt::thread(); i < launches; i += kThreads) {
    const Span& span = ring[(first + i) % kSpanRing];
    report->launches[i] = {span.begin, span.end};
  }
  if (clocks != nullptr) read_clocks(ring, *clocks, window, *report);
  simt::sync_block();
  if (simt::thread() == 0) {
    report->launches[launches] = {simt::load_relaxed(&own->begin), simt::now_ns()};
    simt::store_release_to_host(&report->done, 1);
  }
  close_span(own);
}

__global__ void mark_kernel(Span* span, Mark which) {
  simt::wait_for_last_kernel();
  which == Mark::begin ? open_span(span, 1) : close_span(span);
}

__global__ void add_span_kernel(BusyClock* clock) {
  simt::wait_for_last_kernel();
  if (simt::thread() == 0) clock->nanoseconds += clock->last.end - clock->last.begin;
}

}  // namespace

void add_last_span(BusyClock* clock, cudaStream_t stream) {
  check(simt::launch<add_span_kernel>(1, 1, 32, stream, clock), "launch a kernel");
}

void mark(Span* span, Mark which, cudaStream_t stream) {
  check(simt::launch<mark_kernel>(1, 1, 32, stream, span, which), "launch a kernel");
}

void publish(Timeline& timeline, GpuClocks* clocks, Report* report, cudaStream_t stream) {
  const auto launches = static_cast<int>(timeline.entries.size());
  if (launches > kMaxBatchLaunches) throw Error("a batch has more launches than its report can hold");
  timeline.add({});
  check(simt::launch<publish_kernel>(1, 1, kThreads, stream, timeline.ring, timeline.first, launches, clocks,
                                     report),
        "launch a kernel");
}

}  // namespace vpipe::gpu
