#pragma once
// What the host and the kernels agree on.

#include "src/base/fixed_point.hpp"

namespace vpipe::hevc {

// The sizes of blocks, as the binary logarithms of their sides.
inline constexpr int kLog2Ctu = 6;
inline constexpr int kLog2MinCu = 3;
inline constexpr int kLog2MinTu = 2;
inline constexpr int kLog2MaxTu = 5;
inline constexpr int kLog2QuantisationGroup = 5;

/// max_transform_hierarchy_depth_inter. An intra coding unit has the largest transform that it can.
inline constexpr int kInterTransformDepth = 2;
inline constexpr int kMergeCandidates = 5;

/// How hard the kernels look for a picture's modes. Work is left out where an RD cost is under a floor, which
/// is a number of bits for each 16x16 block. Higher floors are faster. The defaults are those of `medium`.
struct Effort {
  int search_rounds = 1;  ///< How many times a search tries the quarter samples round its best vector.
  int search_starts = 6;  ///< How many vectors a macroblock's search tries first.
  /// The first two turns search a list each, and later ones one list again for bi-prediction with the other.
  int search_turns = 2;
  bool exact_filter =
      false;           ///< Whether motion is chosen on the standard's luma filter, or on a shorter one.
  bool chroma = true;  ///< Whether a motion's RD cost includes its chroma.
  int search_floor = 16;
  int small_search_floor = 96;  ///< Under this, 8x8 blocks get no search of their own.

  // The coding tree units (CTUs) of an area choose their motion in turn. Across its border they have to guess
  // at their neighbours' motion.
  int area_columns = 4;
  int area_rows = 3;
  bool halves = true;  ///< Whether a coding unit may have two prediction blocks.
  // A square is divided or halved only if that could pay with so few bits for each coding unit.
  BitsQ4 least_unit_bits = 112;
  BitsQ4 least_halves_bits = 240;
  int hopeless_gain = 128;  ///< A square is not tried whole if dividing it may save this many bits.

  int transform_depth = kInterTransformDepth;  ///< How far below a coding unit's size transforms are tried.
  int least_log2_transform = kLog2MinTu;

  /// Intra is not tried where the analysis found inter under this share of its cost.
  ShareQ8 intra_chance = 128;
  int intra_floor = 24;
  int intra_4x4_floor = 160;
  /// What the plan charges for each prediction block. More gives larger blocks, and so a quicker wavefront.
  int intra_block_bits = 6;
  int intra_candidates = 4;  ///< The most modes that are quantised on their true neighbours.
  /// The same for blocks of 32x32. With more than one, four warps share the modes of every block.
  int large_intra_candidates = 4;
  /// The wavefront takes as long as its longest chain of intra blocks. So in an inter picture, walls of
  /// macroblocks this far apart stay inter unless intra saves so many bits.
  int log2_wall_distance = 8;
  int wall_bits = 64;
  /// Whether a key picture is planned and coded a second time, with the first result as its neighbours.
  bool replans_keys = false;

  bool sao = true;
};

}  // namespace vpipe::hevc
