#pragma once
// Prices a quadrant's residual with transforms of one size after another.

#include "gpu/hevc/transform/quantise.cuh"

namespace vpipe::gpu::hevc {

/// A warp's shared memory.
struct QuadrantMemory {
  Sheet sheet;
  Group residuals[kQuadrantBlocks];  ///< Each is a 4x4 block in raster order.

  VPIPE_DEVICE void put(int block, const Samples& values) {
    Group group;
#pragma unroll
    for (int i = 0; i < 16; ++i) group.values[i] = static_cast<std::int16_t>(values[i]);
    residuals[block] = group;
  }

  VPIPE_DEVICE void get(int block, Samples& values) const {
    const Group group = residuals[block];
#pragma unroll
    for (int i = 0; i < 16; ++i) values[i] = group.values[i];
  }
};

/// The sheet for the luma or the chroma of `cells`, whose luma transforms have that size.
constexpr SheetUse sheet_for(std::uint32_t cells, int log2_transform, bool chroma, bool intra) {
  if (chroma) return {maximum(log2_transform - 1, 2), true, intra, cells | cells << 16};
  std::uint64_t spread = cells;
  spread = (spread | spread << 24) & 0x000000ff000000ff;
  spread = (spread | spread << 12) & 0x000f000f000f000f;
  spread = (spread | spread << 6) & 0x0303030303030303;
  spread = (spread | spread << 3) & 0x1111111111111111;
  return {log2_transform, false, intra, 15 * spread};
}

constexpr int first_block_of(bool chroma) {
  return chroma ? kQuadrantLumaBlocks : 0;
}

/// Warp-wide. Transforms and quantises the residuals that `use` names, and returns their quantiser.
VPIPE_DEVICE Quantiser quantise_residuals(const PictureJob& job, const Quality& quality,
                                          QuadrantMemory& memory, const SheetUse& use, BitsQ6 flag_bits) {
  simt::sync_warp();
  use.for_each_slot([&](int slot) {
    Samples block;
    memory.get(first_block_of(use.chroma) + slot, block);
    put_samples(memory.sheet, use, slot, block);
  });
  transform<false>(job, memory.sheet, use);
  Quantiser quantiser(job, quality, memory.sheet, use);
  quantiser.run(flag_bits);
  return quantiser;
}

/// The sum of `costs` for the transform blocks of the sheet that start in this lane's blocks.
VPIPE_DEVICE BitsQ6 lane_cost(const BitsQ6 (&costs)[Sheet::kSlots], const SheetUse& use) {
  BitsQ6 sum = 0;
  for (int i = use.chroma ? 2 : 0; i < (use.chroma ? 3 : 2); ++i) {
    const int slot = lane_block(i) - first_block_of(use.chroma);
    if (use.has(slot) && slot == use.first_of(slot)) sum += costs[slot];
  }
  return sum;
}

}  // namespace vpipe::gpu::hevc
