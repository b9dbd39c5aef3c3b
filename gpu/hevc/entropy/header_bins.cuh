#pragma once
// The bins of all that comes before a transform block's coefficients (7.3.8.3 to 7.3.8.10).

#include "gpu/cabac/bins.cuh"
#include "gpu/hevc/common/intra_modes.hpp"
#include "gpu/hevc/motion/candidates.cuh"

namespace vpipe::gpu::hevc {

/// `value` ones and then a zero, which is left out after `most` ones.
constexpr Code truncated_unary(int value, int most) {
  return value < most ? Code{(2U << value) - 2, value + 1} : Code{(1U << value) - 1, value};
}

template <class Out>
struct HeaderBins {
  const PictureJob& job;
  Out& out;

  /// `at` is the corner of a CTU.
  VPIPE_DEVICE void start_ctu(Point at) const {
    if (at.x != 0 || at.y != 0) out.put(kTerminate, false);  // end_of_slice_segment_flag
    if (job.effort.sao) sao(at);
  }

  /// `at` is the corner of a coding unit. This ends with rqt_root_cbf.
  VPIPE_DEVICE void start_unit(Point at, const Cell& cell, bool has_transforms) const {
    split_flags(at, cell.log2_size);
    if (job.lossless) out.put(kTransquantBypass, true);
    if (!job.intra()) {
      const auto is_skipped = [&](Point other) {
        return job.cell(other.corner(job.cell(other).log2_size)).skipped;
      };
      out.put(kSkip + count_neighbours(at, is_skipped), cell.skipped);
      if (cell.skipped) return merge_index(cell.merge_index);
      out.put(kPredMode, cell.intra());
    }
    if (cell.intra()) return intra_modes(at, cell);
    const bool is_whole = cell.partition == Partition::whole;
    out.put(kPartMode, is_whole);
    if (!is_whole) out.put(kPartMode + 1, cell.partition == Partition::rows);
#pragma unroll 1
    for (int part = 0; part < (is_whole ? 1 : 2); ++part)
      prediction_unit(job.cell(PredictionBlock{at, cell.log2_size, cell.partition, part}.corner()));
    if (!is_whole || cell.merge_index < 0) out.put(kRootCbf, has_transforms);
  }

  /// The flags of each node of the transform tree that starts at the cell at `at`.
  VPIPE_DEVICE void transform_tree(Point at, const Cell& cell) const {
#pragma unroll 1
    for (int log2_size = cell.log2_size; log2_size >= maximum(cell.log2_transform, 3); --log2_size) {
      const int depth = cell.log2_size - log2_size;
      if (!at.is_corner(log2_size)) continue;
      if (!cell.intra() && log2_size <= kLog2MaxTu && depth < kInterTransformDepth)
        out.put(kSplitTransform + 5 - log2_size, log2_size > cell.log2_transform);
#pragma unroll 1
      for (int plane = 1; plane < 3 && job.has_chroma; ++plane) {
        if (depth == 0 || job.has_levels(plane, at, log2_size + 1))
          out.put(kCbfChroma + depth, job.has_levels(plane, at, log2_size));
      }
    }
  }

  /// cbf_luma of the transform unit at `at`, and its coding unit's QP if it is the first to have levels.
  VPIPE_DEVICE void start_transform(Point at, const Cell& cell) const {
    const int log2_size = cell.log2_transform;
    const bool is_root = log2_size == cell.log2_size;
    const bool luma = job.has_levels(0, at, log2_size);
    const bool chroma = job.has_levels(1, at, log2_size) || job.has_levels(2, at, log2_size);
    if (cell.intra() || !is_root || chroma) out.put(kCbfLuma + (is_root ? 1 : 0), luma);
    if ((luma || chroma) && !job.lossless && !follows_levels(at, cell)) qp_delta(at, cell);
  }

 private:
  template <class Test>
  static VPIPE_DEVICE int count_neighbours(Point at, Test test) {
    return (at.x > 0 && test(Point{at.x - 1, at.y}) ? 1 : 0) +
           (at.y > 0 && test(Point{at.x, at.y - 1}) ? 1 : 0);
  }

  VPIPE_DEVICE void split_flags(Point at, int log2_unit) const {
#pragma unroll 1
    for (int log2_size = kLog2Ctu; log2_size >= maximum(log2_unit, kLog2MinCu + 1); --log2_size) {
      if (!at.is_corner(log2_size) || !job.grid.holds(at, log2_size)) continue;
      const auto is_smaller = [&](Point other) { return job.cell(other).log2_size < log2_size; };
      out.put(kSplitCu + count_neighbours(at, is_smaller), log2_size > log2_unit);
    }
  }

  VPIPE_DEVICE void sao(Point at) const {
    const int ctu = job.grid.ctu_at(at);
    const auto* all = reinterpret_cast<const std::uint64_t*>(job.offsets);
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      if ((side == 0 ? at.x : at.y) == 0) continue;
      const int other = ctu - (side == 0 ? 1 : job.grid.columns);
      const bool merges = all[3 * ctu] == all[3 * other] && all[3 * ctu + 1] == all[3 * other + 1] &&
                          all[3 * ctu + 2] == all[3 * other + 2];
      out.put(kSaoMerge, merges);
      if (merges) return;
    }
#pragma unroll 1
    for (int plane = 0; plane < (job.has_chroma ? 3 : 1); ++plane)
      plane_offsets(job.offsets[3 * ctu + plane], plane);
  }

  VPIPE_DEVICE void plane_offsets(const Offsets& offsets, int plane) const {
    if (plane < 2) out.put(kSaoType, offsets.type != Offsets::off);
    if (offsets.type == Offsets::off) return;
    if (plane < 2) out.sign(offsets.type == Offsets::edge);
#pragma unroll 1
    for (const std::int8_t value : offsets.values)
      out.bypass(truncated_unary(absolute(value), (1 << (minimum(job.bit_depth, 10) - 5)) - 1));
#pragma unroll 1
    for (const std::int8_t value : offsets.values) {
      if (offsets.type == Offsets::band && value != 0) out.sign(value < 0);
    }
    if (offsets.type == Offsets::band || plane < 2)
      out.bypass({offsets.place, offsets.type == Offsets::band ? 5 : 2});
  }

  VPIPE_DEVICE void intra_modes(Point at, const Cell& cell) const {
    const int count = cell.log2_transform == kLog2MinTu ? 4 : 1;
    if (cell.log2_size == kLog2MinCu) out.put(kPartMode, count == 1);
    Code all{0, 0};
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      const ProbableModes probable(job, at.part(i, kLog2MinTu),
                                   [&](Point other) { return job.intra_mode(other); });
      const int index = probable.index_of(cell.modes[i]);
      out.put(kPrevIntraLuma, index >= 0);
      all =
          joined(all, index >= 0 ? truncated_unary(index, 2)
                                 : Code{static_cast<std::uint32_t>(probable.remainder_of(cell.modes[i])), 5});
    }
    out.bypass(all);
    if (!job.has_chroma) return;
    out.put(kIntraChroma, cell.chroma_choice != kChromaFollowsLuma);
    if (cell.chroma_choice != kChromaFollowsLuma) out.bypass({cell.chroma_choice, 2});
  }

  VPIPE_DEVICE void merge_index(int index) const {
    out.put(kMergeIndex, index > 0);
    if (index > 0) out.bypass(truncated_unary(index - 1, kMergeCandidates - 2));
  }

  VPIPE_DEVICE void prediction_unit(const Cell& cell) const {
    out.put(kMergeFlag, cell.merge_index >= 0);
    if (cell.merge_index >= 0) return merge_index(cell.merge_index);
    if (job.is_b_slice()) out.put(kInterPredIdc + kLog2Ctu - cell.log2_size, cell.motion.is_bi());
    if (job.is_b_slice() && !cell.motion.is_bi()) out.put(kInterPredIdc + 4, cell.motion.lists[1].used());
#pragma unroll 1
    for (int list = 0; list < 2; ++list) {
      if (!cell.motion.lists[list].used()) continue;
      if (job.list_sizes[list] > 1) out.put(kRefIdx, cell.motion.lists[list].reference() != 0);
      const int parts[2] = {cell.differences[list][0], cell.differences[list][1]};
      for (const int part : parts) out.put(kMvdGreater0, part != 0);
      for (const int part : parts) {
        if (part != 0) out.put(kMvdGreater1, absolute(part) > 1);
      }
      for (const int part : parts) {
        if (part != 0) out.bypass(suffix_and_sign(absolute(part) - 2, 1, part < 0));
      }
      out.put(kMvpFlag, cell.predictors[list] != 0);
    }
  }

  /// Whether an earlier transform unit has sent the QP. One of 4x4 has its cell's chroma.
  VPIPE_DEVICE bool follows_levels(Point at, const Cell& cell) const {
    const Quadrant* own = &job.quadrant(at);
    for (int i = 1; cell.log2_size == kLog2Ctu && i <= at.quadrant(); ++i) {
      if (own[-i].has_levels()) return true;
    }
    const std::uint64_t luma = own->groups(0, {}, kLog2Quadrant) & ((std::uint64_t{1} << at.block()) - 1);
    const std::uint32_t chroma = (own->coded[2] | own->coded[2] >> 16) & ((1U << (at.block() + 3) / 4) - 1);
    return luma != 0 || chroma != 0;
  }

  VPIPE_DEVICE void qp_delta(Point at, const Cell& cell) const {
    const Quadrant& own = job.quadrant(at.corner(cell.log2_size));
    const int range = 52 + 6 * (job.bit_depth - 8);
    const int delta = (own.qp - own.predicted_qp + range + range / 2) % range - range / 2;
    out.put(kQpDelta, delta != 0);
    if (delta == 0) return;
    out.unary(kQpDelta + 1, absolute(delta) - 1, 4);
    out.bypass(suffix_and_sign(absolute(delta) - 5, 0, delta < 0));
  }
};

}  // namespace vpipe::gpu::hevc
