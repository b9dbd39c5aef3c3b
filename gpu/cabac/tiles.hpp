#pragma once

// A picture's bins are coded in tiles, all at once. Each tile hands the next what the serial coder would hold
// between them.

#include <cstdint>

#include "src/image/geometry.hpp"

namespace vpipe::gpu {

/// The most contexts that a codec may have. H.264 uses them all.
inline constexpr int kContexts = 313;

/// A block of this many threads codes a tile, which has no more coding units than that.
inline constexpr int kCoderThreads = 512;
inline constexpr int kTileBins = 8192;

/// What one tile passes to the next. Each word carries its tile's number, so it needs no flag and no fence.
/// No tile has the number 0, so cleared memory is no handover.
struct alignas(16) Handover {
  std::uint64_t interval;
  std::uint16_t states[kContexts];
};
static_assert(sizeof(Handover) == 640);

/// The most blocks that code one picture. At 1080p they take an ordinary key frame in one wave.
constexpr int most_coders(const Geometry& size) {
  return size.macroblocks() < 128 * 64 ? divide_up(size.macroblocks(), 64) : 128;
}

/// Handovers form a ring. When a block takes a tile, one of the `most_coders` tiles before it has ended, so
/// the handovers of all the tiles before those have been read.
constexpr int handover_slots(const Geometry& size) {
  return most_coders(size) + 1;
}

}  // namespace vpipe::gpu
