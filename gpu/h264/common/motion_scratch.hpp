#pragma once

// What the motion stages keep of a picture while they choose its vectors.

#include <algorithm>
#include <cstddef>

#include "gpu/h264/common/motion.hpp"
#include "src/h264/tools.hpp"
#include "src/image/geometry.hpp"

namespace vpipe::gpu::h264 {

/// A macroblock's current choice, as its neighbours see it.
struct FieldEntry {
  Motion motion;
  int cost;
  int skip_gain;  ///< The cost that it saves if its motion is what a skip infers.
};
static_assert(sizeof(FieldEntry) == 48);

/// A prediction that was tried, and the cost of the residual that it leaves.
template <int kLists>
struct alignas(8) Candidate {
  Vectors<kLists> vectors;
  int uncoded;  ///< The whole macroblock's cost if no residual is sent.
  int quadrants[4];
};

inline constexpr int kMaxCandidates = 31;  // Each has a lane, and the last lane prices intra.

/// What a macroblock keeps from one motion pass to the next.
template <int kLists>
struct SearchState;

template <>
struct SearchState<1> {
  static constexpr int kKept = kMaxCandidates;

  int count;
  Candidate<1> candidates[kKept];
  Vectors<1> seen[32];  ///< Its `Neighbourhood` when it last chose.
};

template <>
struct SearchState<2> {
  static constexpr int kKept = 26;  // So many fit in the memory that the macroblock's levels take later.

  int count;
  Candidate<2> candidates[kKept];
};

/// What `propose_motion` offers the quick sweep for a macroblock. The costs leave out the vectors and the
/// header.
struct alignas(16) Proposal {
  MotionVector whole[2];
  MotionVector halves[2][2];  ///< By list and partition.
  int single_costs[2];
  int bi_cost;
  int split_cost;
  MotionVector quadrants[2][4];  ///< These and their costs are set only if it `has_quadrants`.
  int quadrant_costs[4];
  bool has_quadrants;
  Shape shape;  ///< 16x8 or 8x16, or 16x16 if it has no halves to offer.
};
static_assert(sizeof(Proposal) == 96);

/// `PictureJob::searches` starts with this many bytes, for the tickets by which a sweep's warps take their
/// rows.
inline constexpr std::size_t kRowTicketBytes = 32;

/// The size of `PictureJob::searches`, which is free again once the picture's motion is chosen. It need not
/// be cleared.
constexpr std::size_t search_bytes(const Geometry& size, const vpipe::h264::Effort& effort) {
  const std::size_t each =
      effort.quick ? sizeof(Proposal) : std::max(sizeof(SearchState<1>), sizeof(SearchState<2>));
  return kRowTicketBytes + each * size.macroblocks();
}

}  // namespace vpipe::gpu::h264
