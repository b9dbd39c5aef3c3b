#include "src/pipeline/shard.hpp"

#include <algorithm>
#include <utility>

#include "src/image/geometry.hpp"

namespace vpipe {
namespace {

/// No scene cut is found in a chunk's first two frames, so chunks must not be too short.
constexpr int kShortestChunk = 32;
/// A GPU has to hold a whole chunk while the others work. This is ten seconds at 60 fps.
constexpr int kLongestChunk = 600;

}  // namespace

int chunk_length(int gop) {
  return gop >= kShortestChunk ? std::min(gop, kLongestChunk) : gop * divide_up(kShortestChunk, gop);
}

void IdrCounter::report(std::int64_t chunk, int idr_pictures) {
  reported_[chunk] = idr_pictures;
  while (const auto next = reported_.extract(next_chunk_)) {
    count_ += next.mapped();
    counts_before_[++next_chunk_] = count_;
  }
}

void Shard::forget_last_chunk(FrameStats& stats) const {
  if (chunking_.chunk_of(index_, stats.frame) == 0) return;
  const std::int64_t place = stats.frame % chunking_.length;
  if (place == 0) stats.cost.reset();
  if (place == 0) stats.motion.reset();
  if (place <= 1) stats.scene_cut.reset();  // A cut is a rise over the cost of the frame before.
}

void Shard::close_chunk(std::int64_t frame) {
  counter_->report(chunking_.chunk_of(index_, frame), std::exchange(idr_pictures_, 0));
}

bool Shard::can_number(const PicturePlan& anchor) const {
  return counter_->knows(chunking_.chunk_of(index_, anchor.frame));
}

void Shard::number(PicturePlan& anchor) {
  if (!anchor.idr()) return;
  idr_index_ =
      starts_chunk(anchor.frame) ? counter_->take(chunking_.chunk_of(index_, anchor.frame)) : idr_index_ + 1;
  anchor.idr_index = idr_index_;
}

}  // namespace vpipe
