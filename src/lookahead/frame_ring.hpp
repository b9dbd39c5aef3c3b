#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/integers.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/picture_view.hpp"
#include "src/lookahead/block_data.hpp"

namespace vpipe {

/// The macroblock that holds luma sample (x, y), or the nearest one.
constexpr int macroblock_at(const Geometry& size, int x, int y) {
  return clamp(y >> 4, 0, size.mb_height - 1) * size.mb_width + clamp(x >> 4, 0, size.mb_width - 1);
}

/// A stream's source frames and what is known of them, seen from the frame in slot `own`. An `offset` counts
/// frames from that one, and must be shorter than the ring. The pyramids follow the slots, in a ring
/// that may be shorter, because nothing reads them after the look-ahead.
struct FrameRing {
  std::uint8_t* memory;
  Geometry size;
  int slots;
  int own;
  int pyramids;
  int own_pyramid;

  /// The ring in `memory`, as it is seen from `frame`.
  static constexpr FrameRing at(std::uint8_t* memory, const Geometry& size, int slots, int pyramids,
                                std::int64_t frame) {
    return {
        memory, size, slots, static_cast<int>(frame % slots), pyramids, static_cast<int>(frame % pyramids)};
  }

  static constexpr std::size_t bytes(const Geometry& size, int slots, int pyramids) {
    return slots * slot_bytes(size) + pyramids * Pyramid::bytes(size);
  }
  static constexpr std::size_t slot_bytes(const Geometry& size) {
    return std::size_t{kEnd} * size.macroblocks();
  }

  [[nodiscard]] constexpr FrameRing from(int offset) const {
    return {memory, size, slots, slot_of(offset), pyramids, wrapped(own_pyramid + offset, pyramids)};
  }

  [[nodiscard]] constexpr Yuv source(int offset) const { return {part<Sample>(offset, 0), size}; }
  [[nodiscard]] constexpr Pyramid pyramid(int offset) const {
    const int index = wrapped(own_pyramid + offset, pyramids);
    return {static_cast<Sample*>(static_cast<void*>(memory + bytes(size, slots, index))), size};
  }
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
  static constexpr int kLookAheadBlocks = sizeof(Sample) * kSamplesPerMacroblock;
  static constexpr int kCosts = kLookAheadBlocks + sizeof(LookAheadBlock);
  static constexpr int kPropagateCosts = kCosts + sizeof(BlockCost);
  static constexpr int kCoarse = kPropagateCosts + sizeof(PropagateCost);
  static constexpr int kEnd = kCoarse + 2 * sizeof(Displacement);
  static_assert(kEnd % 16 == 0);

  static constexpr int wrapped(int index, int count) {
    return index + (index < 0 ? count : index >= count ? -count : 0);
  }
  [[nodiscard]] constexpr int slot_of(int offset) const { return wrapped(own + offset, slots); }

  template <class T>
  [[nodiscard]] constexpr T* part(int offset, int start) const {
    void* address = memory + slot_of(offset) * slot_bytes(size) + start * size.macroblocks();
    return static_cast<T*>(address);
  }
};

/// The source pictures of a stream of more than 8 bits, in slots like those of its `FrameRing`, which has
/// their 8-bit copies. An 8-bit stream has none.
struct DeepRing {
  DeepSample* memory = nullptr;
  int bit_depth = kBitDepth;

  static constexpr std::size_t samples(const VideoFormat& format, int slots) {
    return format.bit_depth > kBitDepth ? slots * Geometry(format.width, format.height).picture_samples() : 0;
  }

  [[nodiscard]] constexpr bool is_used() const { return bit_depth > kBitDepth; }

  /// The ring must be used.
  [[nodiscard]] constexpr DeepYuv source(const FrameRing& frames, int offset) const {
    return {memory + frames.from(offset).own * frames.size.picture_samples(), frames.size};
  }

  /// The frame at the stream's own depth, from whichever ring has that.
  [[nodiscard]] constexpr AnyYuv picture(const FrameRing& frames, int offset) const {
    return is_used() ? AnyYuv(source(frames, offset).luma.data, frames.size, bit_depth)
                     : frames.source(offset);
  }
};

}  // namespace vpipe
