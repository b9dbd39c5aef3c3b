#pragma once

#include "gpu/cabac/buffers.hpp"
#include "gpu/hevc/common/contexts.hpp"
#include "gpu/hevc/common/reference_picture.hpp"
#include "gpu/hevc/common/tuning.hpp"
#include "gpu/ratecontrol/qp_map.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/lookahead/block_data.hpp"
#include "src/nal/zero_words.hpp"
#include "src/plan/coding_tools.hpp"
#include "src/plan/fade.hpp"

namespace vpipe::gpu::hevc {

using vpipe::hevc::Effort;

/// The arithmetic coder takes each quadrant's bins as this many units, so that the largest fits in a tile.
inline constexpr int kUnitsInQuadrant = 2;

/// What the arithmetic coder asks about a picture's slices, of which there is one.
struct OneSlice {
  int units;
  int count = 1;

  static constexpr int slice_of(int /*unit*/) { return 0; }
  [[nodiscard]] constexpr int first(int slice) const { return slice * units; }
  [[nodiscard]] constexpr bool breaks_at(int unit) const { return unit == 0 || unit == units; }
};

/// A slice's start code and its header, up to slice_qp_delta.
struct SliceHeader {
  std::uint8_t bytes[44];
  int bits;
};

/// A picture in the layout of `Yuv`, with samples of either type.
struct Planes {
  void* data;  ///< Null if there is no such picture.
};

/// Counters by which warps take work in order.
struct Tickets {
  int next_intra;
  int intra_count;
};

/// One picture on its way through the kernels, in the order in which they use the members.
struct PictureJob {
  Geometry size;
  CtuGrid grid;
  OneSlice slicing;
  PictureType type;
  int bit_depth;
  bool has_chroma;  ///< If not, the chroma is flat, and goes through every stage but the entropy coding.
  bool lossless;
  Effort effort;
  int qp;             ///< The whole QP of every macroblock, unless there are `qps`.
  std::uint8_t* qps;  ///< See gpu/ratecontrol/qp_map.hpp.
  int chroma_qp_offset;
  int deblocking_offset;
  ShareQ8 lambda;  ///< See `Tools`.
  ShareQ8 lambda_share;
  const AttemptPlan* rate;  ///< Null unless its rate is controlled.

  Yuv analysed;  ///< The source with 8 bits, on which the motion is chosen.
  Planes source;
  const BlockCost* costs;
  const LookAheadBlock* look_ahead_blocks;  ///< Null with no look-ahead.

  int list_sizes[2]{};
  std::uint8_t* references[2][kMaxListSize]{};
  int distances[2][kMaxListSize]{};  ///< Its POC less each reference's.
  bool has_long_term{};              ///< The second reference shows the background, however long ago.
  Weights weights{};

  Tickets* tickets{};
  CostTable* tables{};  ///< One for each quadrant.
  // These three have an entry for each cell.
  Motion* guesses{};  ///< The search's motion.
  Motion* chosen{};
  Shape* shapes{};

  BinPrices* prices{};
  Cell* cells{};
  Quadrant* quadrants{};
  Group* groups{};          ///< `kQuadrantBlocks` for each quadrant.
  BitsQ6* inter_costs{};    ///< For each cell. A coding unit's RD cost is in its first.
  Shortlist* shortlists{};  ///< `kQuadrantLumaBlocks` for each quadrant.
  int* intra_order{};       ///< The quadrants that have intra coding units.
  int* intra_progress{};    ///< For each macroblock: 1 once its luma is done, and 2 once its chroma is.
  Planes decoded{};         ///< It is deblocked in place.

  OffsetTallies* tallies{};  ///< This and `offsets` have three for each CTU.
  Offsets* offsets{};
  Planes picture;                ///< The finished picture, if the backend reads it.
  std::uint8_t* as_reference{};  ///< Null if nothing predicts from it.

  SliceHeader header{};
  SliceBuffers out{};
  CodedSizes sizes{};

  [[nodiscard]] constexpr bool intra() const { return type == PictureType::i; }
  [[nodiscard]] constexpr bool deep() const { return bit_depth > 8; }
  [[nodiscard]] constexpr bool is_b_slice() const { return list_sizes[1] != 0; }
  [[nodiscard]] constexpr int slice_qp() const { return qp_at(*this, size.macroblocks()); }

  /// Whether anything reads the picture that the loop filters make.
  [[nodiscard]] constexpr bool is_finished() const {
    return picture.data != nullptr || as_reference != nullptr;
  }

  [[nodiscard]] constexpr ReferencePicture reference(int list, int index) const {
    return {references[list][index], grid.width, grid.height};
  }

  /// Zero vectors to the nearest references.
  [[nodiscard]] constexpr Motion still() const {
    return {{MotionVector::of(0, 0), is_b_slice() ? MotionVector::of(0, 0) : MotionVector::none()}};
  }

  [[nodiscard]] constexpr Cell& cell(Point at) const { return cells[grid.cell_at(at)]; }
  [[nodiscard]] constexpr Quadrant& quadrant(Point at) const { return quadrants[grid.quadrant_at(at)]; }

  [[nodiscard]] constexpr int intra_mode(Point at) const { return cell(at).modes[at.block() % 4]; }

  [[nodiscard]] constexpr Shortlist shortlist(Point at) const {
    return shortlists[kQuadrantLumaBlocks * grid.quadrant_at(at) + at.block()];
  }

  /// cbf_luma, cbf_cb or cbf_cr of the square that holds `at`.
  [[nodiscard]] constexpr bool has_levels(int plane, Point at, int log2_size) const {
    if (log2_size <= kLog2Quadrant) return quadrant(at).groups(plane, at, log2_size) != 0;
    std::uint64_t any = 0;
    for (int i = 0; i < 4; ++i) any |= quadrants[4 * grid.ctu_at(at) + i].groups(plane, {}, kLog2Quadrant);
    return any != 0;
  }

  [[nodiscard]] constexpr bool has_levels(Point at, int log2_size) const {
    return has_levels(0, at, log2_size) || has_levels(1, at, log2_size) || has_levels(2, at, log2_size);
  }

  [[nodiscard]] constexpr std::int64_t raw_bits() const {
    return std::int64_t{bit_depth} * (has_chroma ? kSamplesPerMacroblock : 256) * size.macroblocks();
  }

  /// 9.3.2.5. `bytes` counts the slice's start code too.
  [[nodiscard]] constexpr int zero_words(int bins, int bytes) const {
    return nal::cabac_zero_words(bins, bytes - 4, raw_bits());
  }
};

constexpr bool passes(const PictureJob& job, int attempt) {
  return job.rate->wants(attempt);
}

}  // namespace vpipe::gpu::hevc
