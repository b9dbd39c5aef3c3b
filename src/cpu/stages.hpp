#pragma once

// The analysis stages in plain C++. They run when there is no GPU, and the kernels must match them exactly.

#include <algorithm>
#include <cstdint>
#include <span>

#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::cpu {

struct Visible {
  Plane plane;
  int width;
  int height;

  [[nodiscard]] const Sample* row(int y) const { return plane.row(std::clamp(y, 0, height - 1)); }
};

/// Row `y` of `filter`, for one plane. `row` is at least as wide as that.
void filter_row(const Visible& from, int y, int strength, std::span<Sample> row);

/// Fills `to` from the visible part of `from`, repeating the edges and denoising if `strength` is not 0.
void filter(const Picture& from, const Yuv& to, const Geometry& size, int strength);

void build_pyramid(const Image& luma, const Pyramid& pyramid);

/// One entry of `coarse` for each 2x2 macroblocks, and one of `costs` for each. `previous` may be null.
void search_blocks(const Pyramid& current, const Pyramid* previous, std::span<Displacement> coarse,
                   std::span<BlockCost> costs);

CostSums sum_costs(std::span<const BlockCost> costs);

std::uint64_t squared_error(const Plane& a, const Plane& b, int width, int height);

}  // namespace vpipe::cpu
