#pragma once

#include <algorithm>
#include <vector>

#include "gpu/runtime/slab.hpp"
#include "src/image/sample.hpp"
#include "src/pipeline/rings.hpp"
#include "src/plan/picture_plan.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gpu {

/// Where a stream's references are, by the frame that each holds. It has the memory of the anchors, whose
/// layout is the codec's. The B pictures lie in their mini-GOP's scratch memory.
class ReferencePool {
 public:
  ReferencePool(Pool& pool, std::size_t bytes, const CodingTools& tools, const Rings& rings)
      : drops_at_once_(tools.bframes == 0 && !rings.overlaps_gops),
        frames_(anchor_slots(tools, rings), kFree),
        memory_(pool, static_cast<int>(frames_.size()), bytes / sizeof(Sample)),
        b_pictures_(rings.frames) {}

  /// Takes pictures in coding order, once their own references have been found. `in_scratch` is the place of
  /// a B picture that is a reference. Returns where the picture goes as a reference, or null if it need not.
  Sample* add(const PicturePlan& plan, Sample* in_scratch) {
    b_pictures_[plan.frame % b_pictures_.size()] = {plan.frame, in_scratch};
    if (drops_at_once_) drop(plan);
    if (!plan.is_anchor() || !plan.is_read) return in_scratch;
    const int index = index_of(kFree);
    frames_[index] = plan.frame;
    return memory_[index];
  }

  [[nodiscard]] Sample* find(std::int64_t frame) const {
    const BPicture& own = b_pictures_[frame % b_pictures_.size()];
    return own.frame == frame && own.memory != nullptr ? own.memory : memory_[index_of(frame)];
  }

  /// Is told that a picture's batch is done.
  void retire(const PicturePlan& plan) {
    if (!drops_at_once_) drop(plan);
  }

 private:
  static constexpr std::int64_t kFree = -1;

  struct BPicture {
    std::int64_t frame = kFree;
    Sample* memory = nullptr;
  };

  /// The most anchors that a stream holds as references. Where they are coded in turn and no B picture reads
  /// them later, one that is dropped can be overwritten at once: each has read its references before it
  /// becomes one.
  static int anchor_slots(const CodingTools& tools, const Rings& rings) {
    if (tools.idr_period == 1) return 0;
    if (tools.bframes > 0) return 2 + rings.references;
    return tools.dpb_frames() + (rings.overlaps_gops ? rings.references : 0);
  }

  void drop(const PicturePlan& plan) {
    for (const std::int64_t frame : plan.dropped) std::ranges::replace(frames_, frame, kFree);
  }

  [[nodiscard]] int index_of(std::int64_t frame) const {
    const auto found = std::ranges::find(frames_, frame);
    if (found == frames_.end()) throw Error("the reference pictures do not match their plan");
    return static_cast<int>(found - frames_.begin());
  }

  bool drops_at_once_;
  std::vector<std::int64_t> frames_;
  Slab<Sample> memory_;
  std::vector<BPicture> b_pictures_;  ///< A ring in display order.
};

}  // namespace vpipe::gpu
