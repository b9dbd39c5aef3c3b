#pragma once

// The analysis stages in plain C++. They run when there is no GPU, and the kernels must match them exactly.

#include <algorithm>
#include <cstdint>
#include <span>

#include "src/image/block_costs.hpp"
#include "src/image/picture_view.hpp"
#include "src/lookahead/frame_ring.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::cpu {

/// The part of a plane that holds the picture. The rows above and below it repeat its edge.
struct Visible {
  Plane plane;
  int width;
  int height;

  [[nodiscard]] const Sample* row(int y) const { return plane.row(std::clamp(y, 0, height - 1)); }
};

inline Visible visible(const Image& image) {
  return {{image.data, image.width}, image.width, image.height};
}

/// Does what `filter` does, for row `y` of one plane. `row` is at least as wide as the plane.
void filter_row(const Visible& from, int y, int strength, std::span<Sample> row);

/// Fills `to` from the visible part of `from`, repeating the edges and denoising if `strength` is not 0.
void filter(const Picture& from, const AnyYuv& to, const Geometry& size, int strength);

/// Makes the 8-bit copy of a deep picture.
void narrow(const AnyYuv& from, const Yuv& to);

void build_pyramid(const Image& luma, const Pyramid& pyramid);

/// `costs` has an entry for each macroblock, and `coarse` one for each 2x2 of them. `previous` may be null.
void search_blocks(const Pyramid& current, const Pyramid* previous, std::span<Displacement> coarse,
                   std::span<BlockCost> costs);

CostSums sum_costs(std::span<const BlockCost> costs);

/// Follows `search_blocks`. It matches a frame with the one before, adds to that one's propagate costs, and
/// reports each macroblock. Of a `LookAheadBlock` it fills in only what MB-tree reads.
void look_ahead(const FrameRing& frames, bool has_previous, int qp, std::span<MacroblockAnalysis> report);

std::uint64_t squared_error(const Plane& a, const Plane& b, int width, int height, int bit_depth);

}  // namespace vpipe::cpu
