#pragma once

#include <vector>

#include "gpu/backend/batch.hpp"

namespace vpipe::gpu {

/// Batches that finish in the order in which they were started.
class BatchRing {
 public:
  BatchRing(Pools& pools, int size) {
    for (int i = 0; i < size; ++i) batches_.emplace_back(pools);
  }

  [[nodiscard]] bool empty() const { return started_ == retired_; }
  [[nodiscard]] bool full() const { return started_ - retired_ == batches_.size(); }
  Batch& start() { return batches_[started_++ % batches_.size()]; }

  template <class Visit>
  void for_each_but_the_newest(Visit visit) const {
    for (std::size_t i = retired_; i + 1 < started_; ++i) visit(batches_[i % batches_.size()]);
  }

  /// How many spans have been handed out since its oldest batch's first, if `next_span` is the next.
  [[nodiscard]] int spans_held(int next_span) const {
    return empty() ? 0
                   : (next_span + kSpanRing - batches_[retired_ % batches_.size()].first_span()) % kSpanRing;
  }

  /// The oldest batch, if it is done.
  const Batch* retire() {
    const Batch& oldest = batches_[retired_ % batches_.size()];
    if (empty() || !oldest.done()) return nullptr;
    ++retired_;
    return &oldest;
  }

 private:
  std::vector<Batch> batches_;
  std::size_t started_ = 0;
  std::size_t retired_ = 0;
};

}  // namespace vpipe::gpu
