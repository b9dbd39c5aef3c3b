#pragma once

// GOP-parallel encoding shares one video among several GPUs. The video is cut into chunks of equal length,
// which go to the shards in turn. A shard is a `Stream`, and numbers its own frames from 0 with no gaps.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>

#include "src/plan/picture_plan.hpp"

namespace vpipe {

/// The frames in a chunk, which is whole GOPs or a part of a very long one. The bytes depend on this, so it
/// may depend on nothing but the GOP's length.
[[nodiscard]] int chunk_length(int gop);

/// Which frames go to which shard. Each chunk starts with an IDR picture, so a place in coding order lies in
/// the same chunk as the frame of that number.
struct Chunking {
  int length;
  int shards;

  [[nodiscard]] int shard_of(std::int64_t frame) const { return static_cast<int>(frame / length % shards); }

  /// How many of the video's first `frames` are this shard's.
  [[nodiscard]] std::int64_t share_of(int shard, std::int64_t frames) const {
    const std::int64_t cycle = std::int64_t{length} * shards;
    return frames / cycle * length +
           std::clamp<std::int64_t>(frames % cycle - std::int64_t{shard} * length, 0, length);
  }

  // These two take a frame by the shard's own number.
  [[nodiscard]] std::int64_t chunk_of(int shard, std::int64_t own_frame) const {
    return own_frame / length * shards + shard;
  }
  [[nodiscard]] std::int64_t frame_of(int shard, std::int64_t own_frame) const {
    return chunk_of(shard, own_frame) * length + own_frame % length;
  }
};

/// Counts the IDR pictures before each chunk, which the scene cuts in other shards decide. It is for the
/// control thread.
class IdrCounter {
 public:
  /// Each chunk is reported once, in any order.
  void report(std::int64_t chunk, int idr_pictures);
  /// Whether all chunks before this one have been reported.
  [[nodiscard]] bool knows(std::int64_t chunk) const { return chunk <= next_chunk_; }
  /// How many IDR pictures come before the chunk. It may be asked only once.
  std::int64_t take(std::int64_t chunk) { return counts_before_.extract(chunk).mapped(); }

 private:
  std::map<std::int64_t, int> reported_;
  std::map<std::int64_t, std::int64_t> counts_before_{{0, 0}};
  std::int64_t next_chunk_ = 0;
  std::int64_t count_ = 0;
};

/// What one shard's `Schedule` knows of its place in the video. Frames have the shard's own numbers.
class Shard {
 public:
  Shard(const Chunking& chunking, int index, std::shared_ptr<IdrCounter> counter)
      : chunking_(chunking), index_(index), counter_(std::move(counter)) {}

  [[nodiscard]] bool starts_chunk(std::int64_t frame) const { return frame % chunking_.length == 0; }
  [[nodiscard]] bool ends_chunk(std::int64_t frame) const { return starts_chunk(frame + 1); }

  /// Clears what the analysis measured against the shard's last chunk, which is not what precedes this one.
  void forget_last_chunk(FrameStats& stats) const;

  void count(const PicturePlan& plan) { idr_pictures_ += plan.idr() ? 1 : 0; }
  /// Call it once every picture has been counted in the chunk that `frame` ends.
  void close_chunk(std::int64_t frame);

  /// False until the chunks before the anchor's have been planned, which waits for no encoding.
  [[nodiscard]] bool can_number(const PicturePlan& anchor) const;
  /// Takes anchors in coding order, and gives each IDR picture its index in the whole video.
  void number(PicturePlan& anchor);

 private:
  Chunking chunking_;
  int index_;
  std::shared_ptr<IdrCounter> counter_;
  int idr_pictures_ = 0;
  std::int64_t idr_index_ = 0;
};

}  // namespace vpipe
