#pragma once

#include <algorithm>
#include <vector>

#include "gpu/runtime/check.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/runtime/publish.hpp"

namespace vpipe::gpu {

/// A GPU's spans, and which of them are in flight. It lends one run of spans at a time.
class SpanRing {
 public:
  /// The spans are cleared on `stream`.
  SpanRing(Pool& device, cudaStream_t stream) : spans_(device.take<Span>(kSpanRing)) {
    check(cudaMemsetAsync(spans_.get(), 0, kSpanRing * sizeof(Span), stream), "clear memory");
  }

  /// So many spans are kept back for the runs of one span that must start whatever is in flight.
  static constexpr int kReserved = 8;

  /// Whether the longest run would stay clear of those in flight.
  [[nodiscard]] bool has_room() const {
    return firsts_.empty() ||
           (next_ + kSpanRing - firsts_.front()) % kSpanRing + kMaxBatchLaunches + 1 + kReserved < kSpanRing;
  }

  /// Starts a run in `timeline`.
  void open(Timeline& timeline) {
    timeline.ring = spans_.get();
    timeline.first = firsts_.emplace_back(next_);
    timeline.entries.clear();
  }
  /// The run has had its last launch.
  void close(const Timeline& timeline) { next_ = timeline.end(); }
  /// The run's last launch has ended.
  void release(const Timeline& timeline) { std::erase(firsts_, timeline.first); }

 private:
  Buffer<Span> spans_;
  int next_ = 0;
  std::vector<int> firsts_;  ///< The first span of each run in flight, the oldest first.
};

}  // namespace vpipe::gpu
