#pragma once

#include <algorithm>
#include <vector>

#include "gpu/runtime/slab.hpp"
#include "src/image/sample.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gpu {

/// The memory of a stream's anchors that are references, by the frame that each holds. Their layout is the
/// codec's.
class ReferencePool {
 public:
  ReferencePool(Pool& pool, std::size_t bytes, int count)
      : memory_(pool, count, bytes / sizeof(Sample)), frames_(count, kFree) {}

  Sample* add(std::int64_t frame) {
    const int index = index_of(kFree);
    frames_[index] = frame;
    return memory_[index];
  }

  [[nodiscard]] Sample* find(std::int64_t frame) const { return memory_[index_of(frame)]; }
  /// The frame need not be in the pool.
  void drop(std::int64_t frame) { std::ranges::replace(frames_, frame, kFree); }

 private:
  static constexpr std::int64_t kFree = -1;

  [[nodiscard]] int index_of(std::int64_t frame) const {
    const auto found = std::ranges::find(frames_, frame);
    if (found == frames_.end()) throw Error("the reference pictures do not match their plan");
    return static_cast<int>(found - frames_.begin());
  }

  Slab<Sample> memory_;
  std::vector<std::int64_t> frames_;
};

}  // namespace vpipe::gpu
