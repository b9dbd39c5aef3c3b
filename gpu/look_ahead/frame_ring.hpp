#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/look_ahead/lead.hpp"
#include "src/image.hpp"
#include "src/stage_definitions.hpp"

namespace vpipe::gpu {

/// A stream's source frames and what is known of them, seen from one frame. An `offset` counts frames from
/// it.
struct FrameRing {
  std::uint8_t* memory;
  Geometry size;
  int slots;
  int own;

  static constexpr std::size_t slot_bytes(const Geometry& size) {
    return std::size_t{kEnd} * size.macroblocks();
  }

  [[nodiscard]] constexpr FrameRing from(int offset) const { return {memory, size, slots, slot_of(offset)}; }

  [[nodiscard]] constexpr Yuv source(int offset) const { return {part(offset, 0), size}; }
  [[nodiscard]] constexpr Pyramid pyramid(int offset) const { return {part(offset, kPyramid), size}; }
  [[nodiscard]] constexpr Lead* leads(int offset) const { return part<Lead>(offset, kLeads); }
  [[nodiscard]] constexpr BlockCost* costs(int offset) const { return part<BlockCost>(offset, kCosts); }
  [[nodiscard]] constexpr Inflow* inflows(int offset) const { return part<Inflow>(offset, kInflows); }
  /// The frame's own vectors at quarter size, while a search runs.
  [[nodiscard]] constexpr Displacement* coarse(int list) const {
    return part<Displacement>(0, kCoarse) + list * size.quarter_blocks();
  }

 private:
  // Where the parts start, in bytes for each macroblock.
  static constexpr int kPyramid = 384;
  static constexpr int kLeads = kPyramid + 80;
  static constexpr int kCosts = kLeads + sizeof(Lead);
  static constexpr int kInflows = kCosts + sizeof(BlockCost);
  static constexpr int kCoarse = kInflows + sizeof(Inflow);
  static constexpr int kEnd = kCoarse + 2 * sizeof(Displacement);
  static_assert(kEnd % 16 == 0);

  [[nodiscard]] constexpr int slot_of(int offset) const {
    return own + offset + (own + offset < 0 ? slots : own + offset >= slots ? -slots : 0);
  }

  template <class T = std::uint8_t>
  [[nodiscard]] constexpr T* part(int offset, int start) const {
    void* address = memory + slot_of(offset) * slot_bytes(size) + start * size.macroblocks();
    return static_cast<T*>(address);
  }
};

}  // namespace vpipe::gpu
