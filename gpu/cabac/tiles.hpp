#pragma once

// A picture's bins are coded in tiles, all at once. Each tile tells the later ones enough for them to work
// out what the serial coder would hold at their start.

#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe::gpu {

/// The most contexts that a codec may have. H.264 uses them all.
inline constexpr int kContexts = 313;

/// A block of this many threads codes a tile, which has no more coding units than that.
inline constexpr int kCoderThreads = 512;
inline constexpr int kTileBins = 8192;

/// A tile's extent, and what it tells later tiles of the interval at its end. Those members start as 0, which
/// means that they are not known yet.
struct TileRecord {
  int first;  ///< Its first coding unit. One more record gives the end of the last tile.
  int range;
  int advance;  ///< See `IntervalRelay`.
};

/// What a tile tells later tiles of each context. Each word carries a tag that is not 0 and that differs from
/// the last one in its place, so it needs no flag and no fence.
struct alignas(16) Handover {
  std::uint64_t words[2][kContexts];
};
static_assert(sizeof(Handover) == 5008);

/// A tile reads the handovers of at most this many before it.
inline constexpr int kLookBack = 16;

/// The most blocks that code one picture. At 1080p they take an ordinary key frame in one wave.
constexpr int most_coders(const Geometry& size) {
  return size.macroblocks() < 128 * 64 ? divide_up(size.macroblocks(), 64) : 128;
}

/// Handovers form a ring. When a block takes a tile, one of the `most_coders` tiles before it has ended, so
/// all the tiles before those have read the handovers that they need.
constexpr int handover_slots(const Geometry& size) {
  return most_coders(size) + kLookBack + 1;
}

}  // namespace vpipe::gpu
