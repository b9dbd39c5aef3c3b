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
/// is a number of bits for each 16x16 block. Higher floors are faster.
struct Effort {
  int search_rounds = 2;  ///< How many times a search tries the quarter samples round its best vector.
  int search_starts = 6;  ///< How many vectors a macroblock's search tries first.
  /// The first two turns search a list each, and later ones one list again for bi-prediction with the other.
  int search_turns = 4;
  bool chroma = true;  ///< Whether a motion's RD cost includes its chroma.
  int search_floor = 8;
  int small_search_floor = 48;  ///< Under this, 8x8 blocks get no search of their own.

  /// Coding tree units (CTUs) choose their motion as a wavefront, in squares of this many a side. Across a
  /// square's border they have to guess at their neighbours' motion.
  int wavefront_side = 4;
  bool halves = true;  ///< Whether a coding unit may have two prediction blocks.
  /// A block is divided only if that could save this many bits at the very best.
  int least_division_gain = 8;

  int transform_depth = kInterTransformDepth;  ///< How far below a coding unit's size transforms are tried.
  int least_log2_transform = kLog2MinTu;

  ShareQ8 intra_chance =
      48;  ///< Intra is not tried where the analysis found inter under this share of its cost.
  int intra_floor = 24;
  int intra_4x4_floor = 48;
  int intra_candidates = 8;  ///< The most modes that are quantised on their true neighbours.
  /// Whether a key picture is planned and coded a second time, with the first result as its neighbours.
  bool replans_keys = false;

  bool sao = true;
};

}  // namespace vpipe::hevc
