#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/integers.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/lookahead/block_data.hpp"

namespace vpipe {

/// The macroblock that holds luma sample (x, y), or the nearest one.
constexpr int macroblock_at(const Geometry& size, int x, int y) {
  return clamp(y >> 4, 0, size.mb_height - 1) * size.mb_width + clamp(x >> 4, 0, size.mb_width - 1);
}

/// A stream's source frames and what is known of them, seen from the frame in slot `own`. An `offset` counts
/// frames from that one, and must be shorter than the ring.
struct FrameRing {
  std::uint8_t* memory;
  Geometry size;
  int slots;
  int own;

  static constexpr std::size_t slot_bytes(const Geometry& size) {
    return std::size_t{kEnd} * size.macroblocks();
  }

  [[nodiscard]] constexpr FrameRing from(int offset) const { return {memory, size, slots, slot_of(offset)}; }

  [[nodiscard]] constexpr Yuv source(int offset) const { return {part<Sample>(offset, 0), size}; }
  [[nodiscard]] constexpr Pyramid pyramid(int offset) const { return {part<Sample>(offset, kPyramid), size}; }
  [[nodiscard]] constexpr LookAheadBlock* look_ahead_blocks(int offset) const {
    return part<LookAheadBlock>(offset, kLookAheadBlocks);
  }
  [[nodiscard]] constexpr BlockCost* costs(int offset) const { return part<BlockCost>(offset, kCosts); }
  [[nodiscard]] constexpr PropagateCost* propagate_costs(int offset) const {
    return part<PropagateCost>(offset, kPropagateCosts);
  }
  /// Room for the frame's own vectors at quarter size, which last only while a search runs.
  [[nodiscard]] constexpr Displacement* coarse(int list) const {
    return part<Displacement>(0, kCoarse) + list * size.quarter_blocks();
  }

 private:
  // A part of a slot starts at this many bytes times the number of macroblocks.
  static constexpr int kPyramid = sizeof(Sample) * kSamplesPerMacroblock;
  static constexpr int kLookAheadBlocks = kPyramid + sizeof(Sample) * 80;
  static constexpr int kCosts = kLookAheadBlocks + sizeof(LookAheadBlock);
  static constexpr int kPropagateCosts = kCosts + sizeof(BlockCost);
  static constexpr int kCoarse = kPropagateCosts + sizeof(PropagateCost);
  static constexpr int kEnd = kCoarse + 2 * sizeof(Displacement);
  static_assert(kEnd % 16 == 0);

  [[nodiscard]] constexpr int slot_of(int offset) const {
    return own + offset + (own + offset < 0 ? slots : own + offset >= slots ? -slots : 0);
  }

  template <class T>
  [[nodiscard]] constexpr T* part(int offset, int start) const {
    void* address = memory + slot_of(offset) * slot_bytes(size) + start * size.macroblocks();
    return static_cast<T*>(address);
  }
};

}  // namespace vpipe
