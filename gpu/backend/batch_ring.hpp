#pragma once

#include <cstdint>
#include <deque>

#include "gpu/runtime/pool.hpp"

namespace vpipe::gpu {

/// Batches that retire in the order in which they were started. Each has a number, counted from 0.
template <class Slot>
class BatchRing {
 public:
  BatchRing(Pools& pools, int size) {
    for (int i = 0; i < size; ++i) slots_.emplace_back(pools);
  }

  [[nodiscard]] bool empty() const { return started_ == retired_; }
  [[nodiscard]] bool full() const { return started_ - retired_ == std::ssize(slots_); }
  /// The batches in flight have the numbers from `oldest` up to `next`.
  [[nodiscard]] std::int64_t oldest() const { return retired_; }
  [[nodiscard]] std::int64_t next() const { return started_; }
  Slot& operator[](std::int64_t number) { return slots_[number % slots_.size()]; }

  Slot& start() { return (*this)[started_++]; }
  void retire() { ++retired_; }

 private:
  std::deque<Slot> slots_;
  std::int64_t started_ = 0;
  std::int64_t retired_ = 0;
};

}  // namespace vpipe::gpu
