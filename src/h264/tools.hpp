#pragma once

#include "src/plan/coding_tools.hpp"

namespace vpipe::h264 {

inline constexpr int kMaxSearches = 2;

/// How hard the kernels look for a macroblock's mode.
struct Effort {
  bool integer_search = true;  ///< Try all whole samples near the best vector, beside the look-ahead's.
  bool every_mode =
      true;            ///< In B pictures, refine each list alone and both together, not just the likeliest.
  bool chroma = true;  ///< Price a prediction's chroma too.
  int half_pel_steps = 2;
  int quarter_pel_steps = 4;
  int searches = 1;  ///< Each starts from the last one's sweep.
  /// Each is a pass over the red macroblocks and one over the black. With none, as in all B pictures, a sweep
  /// chooses once more in raster order.
  int relax_rounds = 0;
  int later_tries = 31;          ///< How many new predictions a macroblock prices in each of those turns.
  bool sweep_splits = true;      ///< Whether it chooses its partitions again in a sweep.
  bool every_intra_size = true;  ///< Try Intra 8x8 even where the estimate favours 16x16.
  /// Charged for each intra neighbour of an intra macroblock. It keeps the wavefront's chains short.
  int chain_bits_q2 = 0;
  /// With this many before it and as many after it, one does not try Intra 4x4, which is slowest. 0 is no
  /// limit.
  int chain_links = 0;
  // Intra is not tried where the inter cost is under this share of the intra cost, in 256ths: by the block
  // search, or by the look-ahead if there is one.
  int intra_chance = 8;
  int look_ahead_intra_chance = 48;
  // Costs in quarters of a bit, under which something is left out.
  int search_floor = 0;      ///< Of the best known prediction: the search.
  int split_floor = 0;       ///< Of the same: the search for each quadrant.
  int partition_floor = 0;   ///< Of the best whole macroblock: its partitions.
  int stay_floor = 0;        ///< Of a choice that a skip still infers: its later turns.
  int transform_floor = 60;  ///< Of each 4x4 block's error: the price of a residual.

  [[nodiscard]] constexpr bool sweeps() const { return relax_rounds == 0; }
};

/// The coding tools that are particular to H.264, beside those of any codec.
struct Tools : CodingTools {
  explicit Tools(const Settings& settings);

  Profile profile;
  bool cabac;
  bool transform_8x8;
  int chroma_qp_offset;  ///< In whole QPs. Chroma errors last, because later pictures seldom correct them.
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;  ///< For the B pictures that are no reference.
};

}  // namespace vpipe::h264
