#pragma once

#include "gpu/h264/intra/intra4x4_prediction.cuh"
#include "gpu/h264/intra/intra_modes.cuh"
#include "gpu/h264/residual/quantise.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu::h264 {

/// Chooses and codes a macroblock's Intra 4x4 blocks, two at a time with a lane for each mode. This struct is
/// its shared memory.
struct Intra4x4Coder {
  alignas(16) int levels[kLumaBlocks][20];  // The last four stagger the banks.
  Edge4x4 edges[2];

  /// The cheapest lane of each half-warp that has a block.
  struct Winners {
    VPIPE_DEVICE Winners(int own_cost, bool both) {
      const Cheapest first = cheapest(lane() < 16 ? own_cost : kMaxCost);
      const Cheapest second = cheapest(lane() < 16 ? kMaxCost : own_cost);
      won = lane() == first.lane || (both && lane() == second.lane);
      cost = first.cost + (both ? second.cost : 0);
    }

    bool won;
    int cost;
  };

  /// What stays the same over a macroblock's steps, and what each lane adds up over them.
  struct Pass {
    const CostModel& model;
    IntraModes& modes;
    Quantiser quantiser;
    Block indices;
    /// Whether every mode is quantised, not just the likeliest. That is better, but slower.
    bool quantises_all;
    BitsQ2 bits_q2 = 0;
    bool overflow = false;
  };

  /// Codes the blocks whose column + 2 row is `step`, which are independent. Returns their cost.
  VPIPE_DEVICE int code_step(int step, const MbPosition& pos, const Block& own_source, IntraTile& tile,
                             Pass& pass) {
    const int half = lane() / 16;
    const int mode = lane() % 16;
    const bool both = step >= 2 && step < 8;
    const int row = step / 2 - (both ? half : step / 8);
    const int column = step - 2 * row;
    const Intra4x4Block block(pos, block_at(column, row));
    const BitsQ2 bits_q2 = pass.modes.bits_q2(column, row, mode);
    edges[half].fill(tile, block, mode);
    simt::sync_warp();
    const Block prediction = edges[half].predict(pass.indices);
    Coefficients w;
    forward_transform(shuffle(own_source, block.index), prediction, w);
    bool contends = block.allows(mode);
    if (!pass.quantises_all) {
      const int estimate = pass.model.coded_cost(w) + pass.model.price(bits_q2);
      contends = Winners(contends ? estimate : kMaxCost, both).won;
    }
    Coefficients own_levels = {};
    const RdCost rd = contends ? pass.quantiser.quantise(w, own_levels) : RdCost{kMaxCost, 0, 0};
    const Winners winners(rd.uncoded - rd.benefit + pass.quantiser.price(bits_q2), both);
    if (winners.won) {
      pass.quantiser.scale(own_levels, w);
      tile.put_luma(block.index,
                    rd.benefit > 0 ? inverse_transform(w, prediction, pass.overflow) : prediction);
#pragma unroll
      for (int i = 0; i < 16; ++i) levels[block.index][i] = own_levels[i];
      pass.modes.at(column, row) = mode;
      pass.bits_q2 += rd.bits_q2;
    }
    simt::sync_warp();
    return winners.cost;
  }

  /// Leaves the reconstruction in `tile`, and returns its cost.
  VPIPE_DEVICE int run(const MbPosition& pos, const Block& own_source, IntraTile& tile, Pass& pass) {
    int spent = pass.quantiser.price(kIntra4x4HeaderBits);
#pragma unroll 1
    for (int step = 0; step < 10; ++step) spent += code_step(step, pos, own_source, tile, pass);
    return spent;
  }
};

}  // namespace vpipe::gpu::h264
