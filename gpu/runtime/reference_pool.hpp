#pragma once

#include <algorithm>
#include <vector>

#include "gpu/h264/reference_picture.hpp"
#include "gpu/runtime/slab.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gpu {

/// The memory of a stream's `ReferencePicture`s, by the frame that each holds.
class ReferencePool {
 public:
  ReferencePool(Pool& pool, const Geometry& size, int count)
      : memory_(pool, count, ReferencePicture::bytes(size)), frames_(count, kFree) {}

  std::uint8_t* add(std::int64_t frame) {
    const int index = index_of(kFree);
    frames_[index] = frame;
    return memory_[index];
  }

  [[nodiscard]] std::uint8_t* find(std::int64_t frame) const { return memory_[index_of(frame)]; }
  void drop(std::int64_t frame) { frames_[index_of(frame)] = kFree; }

 private:
  static constexpr std::int64_t kFree = -1;

  [[nodiscard]] int index_of(std::int64_t frame) const {
    const auto found = std::ranges::find(frames_, frame);
    if (found == frames_.end()) throw Error("the reference pictures do not match their plan");
    return static_cast<int>(found - frames_.begin());
  }

  Slab<std::uint8_t> memory_;
  std::vector<std::int64_t> frames_;
};

}  // namespace vpipe::gpu
