// Predicts, transforms, quantises and reconstructs the inter coding units. A warp takes a quadrant. It prices
// the residual with transforms of each size from the smallest, and a larger one replaces its parts if it
// costs less.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/interpolation.cuh"
#include "gpu/hevc/transform/quadrant_coder.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

struct InterMemory : QuadrantMemory {
  Group chroma[kQuadrantBlocks - kQuadrantLumaBlocks];
};

/// Every call is warp-wide.
template <class T>
class InterQuadrant {
 public:
  VPIPE_DEVICE InterQuadrant(const PictureJob& job, int index, InterMemory& memory)
      : job_(job),
        index_(index),
        memory_(memory),
        corner_(job.grid.quadrant_corner(index)),
        at_(corner_.part(lane_cell(), kLog2MinCu)),
        inside_(job.grid.contains(at_)),
        shape_(simt::global(job.shapes)[job.grid.cell_at(inside_ ? at_ : corner_)]),
        motion_(simt::global(job.chosen)[job.grid.cell_at(inside_ ? at_ : corner_)]),
        quality_(job, corner_, any(shape_.log2_size == kLog2Ctu) ? kLog2Ctu : kLog2Quadrant) {}

  VPIPE_DEVICE void run() {
    if (job_.rate != nullptr) force_skips();
    const BitsQ6 uncoded = predict_blocks();
    const int log2_unit = minimum(shape_.log2_size, kLog2Quadrant);
    log2_transform_ = log2_unit;
    BitsQ6 cost = square_sum(uncoded, log2_unit);
    if (!quality_.is_forced) cost = choose_transforms(uncoded, cost);
    simt::sync_warp();
    reconstruct();

    const bool starts_unit = at_.is_corner(log2_unit);
    if (lane() == 0) {
      job_.quadrants[index_] = {
          {static_cast<std::uint32_t>(coded_[0]), static_cast<std::uint32_t>(coded_[0] >> 32),
           static_cast<std::uint32_t>(coded_[1])},
          0,
          static_cast<std::uint8_t>(quality_.qp),
          0,
          0};
    }
    if (!inside_ || lane() % 2 != 0) return;
    job_.cell(at_) = {motion_,
                      shape_.log2_size,
                      shape_.partition,
                      static_cast<std::uint8_t>(log2_transform_),
                      0,
                      {},
                      {},
                      {},
                      0,
                      false};
    job_.inter_costs[job_.grid.cell_at(at_)] =
        starts_unit ? cost + (64 * shape_.bits >> 2 * (shape_.log2_size - log2_unit)) : 0;
  }

 private:
  /// Where the VBV leaves no bits, the largest coding units that fit repeat the references.
  VPIPE_DEVICE void force_skips() {
    const Point own = job_.grid.nearest(corner_.corner(kLog2Ctu).part(lane() % 16, 4));
    const std::uint32_t forced = simt::ballot(is_forced_skip(job_, job_.grid.macroblock_at(own)));
    const std::uint32_t quadrants = (forced | forced >> 1 | forced >> 2 | forced >> 3) & 0x1111;
    if (!quality_.is_forced) return;
    const bool is_whole =
        (quadrants == 0x1111 || shape_.log2_size == kLog2Ctu) && job_.grid.holds(corner_, kLog2Ctu);
    const int log2_size = is_whole ? kLog2Ctu : job_.grid.holds(corner_, kLog2Quadrant) ? kLog2Quadrant : 4;
    shape_ = {static_cast<std::uint8_t>(log2_size), Partition::whole, 0, true};
    motion_ = job_.still();
  }

  /// Stores the prediction as if it were the result, and keeps the residual. Returns this lane's cost with
  /// none.
  VPIPE_DEVICE BitsQ6 predict_blocks() {
    int luma[8][4];
    int chroma[4][4];
    const BlockSite upper(corner_, lane_block(0));
    const BlockSite side(corner_, lane_block(2));
    const int luma_price = quality_.error_price(job_, false);
    const int chroma_price = quality_.error_price(job_, true);
    if (!inside_) return 0;
    predict<T, false, true>(job_, 0, upper.at, motion_, luma);
    predict<T, true, true>(job_, side.plane, side.at, motion_, chroma);
    const int luma_error = subtract(0, luma[0]) + subtract(1, luma[4]);
    const int chroma_error = subtract(2, chroma[0]);
    if (job_.lossless) return luma_error + chroma_error > 0 ? kMostBlockCost : 0;
    return error_cost(luma_error, luma_price) + error_cost(chroma_error, chroma_price);
  }

  VPIPE_DEVICE int subtract(int index, const int* predicted) {
    const BlockSite site(corner_, lane_block(index));
    Samples block;
    Samples residual;
    PlaneView(job_, job_.source, site.plane).load(site.at, residual);
    int error = 0;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      block[i] = clip_to_depth(predicted[i], job_.bit_depth);
      residual[i] -= block[i];
      error += residual[i] * residual[i];
    }
    PlaneView(job_, job_.decoded, site.plane).store(site.at, block);
    memory_.put(lane_block(index), residual);
    return error;
  }

  /// Returns the cost of this lane's coding unit, or of its part in the quadrant.
  VPIPE_DEVICE BitsQ6 choose_transforms(BitsQ6 uncoded, BitsQ6 unit_uncoded) {
    const int log2_unit = minimum(shape_.log2_size, kLog2Quadrant);
    const int least =
        maximum(shape_.log2_size - job_.effort.transform_depth, job_.effort.least_log2_transform);
    const BitsQ6 in_cell = simt::group_sum<2>(uncoded);
    const BitsQ6 overhead = shape_.may_skip ? kNoSkipTreeBits : kTreeBits;
    // A lane's cost is its share of the best transform tree so far.
    BitsQ6 cost = kMostBlockCost * 2;
    const bool has_peak = square_sum(in_cell >= kPeakCost ? 1 : 0, log2_unit) != 0;
    const bool is_worth_trying = inside_ && (has_peak || unit_uncoded >= kLeastUnitCost << (log2_unit - 3));
#pragma unroll 1
    for (int log2_size = kLog2MinTu; log2_size <= kLog2MaxTu; ++log2_size) {
      const bool is_allowed = is_worth_trying && log2_size <= log2_unit &&
                              (log2_size == log2_unit || (log2_size >= least && has_peak));
      if (!any(is_allowed)) continue;
      const bool holds_peak = square_sum(in_cell >= kPeakCost ? 1 : 0, log2_size) != 0;
      const bool is_tried = is_allowed && (holds_peak || log2_size == log2_unit);
      try_size(log2_size, is_allowed, is_tried, uncoded, cost);
    }
    const BitsQ6 coded = square_sum(cost, log2_unit) + overhead;
    const bool sends = is_worth_trying && coded < unit_uncoded;
    const std::uint32_t silent = cell_ballot(!sends);
    for (int chroma = 0; chroma < 2; ++chroma)
      coded_[chroma] &= ~sheet_for(silent, 2, chroma != 0, false).slots;
    if (!sends) log2_transform_ = log2_unit;
    return sends ? coded : unit_uncoded;
  }

  /// Prices transforms of one size, and keeps the levels of those that cost less than their parts did. The
  /// sheet holds one plane's at a time, so the chroma's levels wait beside it.
  VPIPE_DEVICE void try_size(int log2_size, bool is_allowed, bool is_tried, BitsQ6 uncoded, BitsQ6& cost) {
    const std::uint32_t tried = cell_ballot(is_tried);
    Group* const groups = simt::global(job_.groups) + kQuadrantBlocks * index_;
    // Each transform has its cbf_luma, and most have a split_transform_flag.
    BitsQ6 own = log2_size == kLog2MinTu             ? kTransformBits * 3 / 2
                 : lane() % lanes_in(log2_size) == 0 ? kTransformBits
                                                     : 0;
    if (!is_tried) own += uncoded;
    std::uint64_t chroma_coded = 0;
    std::uint32_t won = 0;
#pragma unroll 1
    for (int chroma = 1; chroma >= 0; --chroma) {
      const SheetUse use = sheet_for(tried, log2_size, chroma != 0, false);
      const Quantiser quantiser =
          quantise_residuals(job_, quality_, memory_, use, chroma != 0 ? kChromaFlagBits : kLumaFlagBits);
      own += lane_cost(memory_.sheet.cost, use);
      if (chroma == 0) won = compare(log2_size, is_allowed, own, cost);
      const std::uint64_t kept = chroma != 0 ? use.slots : sheet_for(won, log2_size, false, false).slots;
      const std::uint64_t coded = quantiser.keep(kept, chroma != 0 ? memory_.chroma : groups);
      if (chroma != 0) chroma_coded = coded;
      if (chroma == 0) coded_[0] = (coded_[0] & ~kept) | coded;
    }
    const std::uint64_t kept = sheet_for(won, log2_size, true, false).slots;
    coded_[1] = (coded_[1] & ~kept) | (chroma_coded & kept);
    if (((chroma_coded & kept) >> lane() & 1) != 0)
      groups[kQuadrantLumaBlocks + lane()] = memory_.chroma[lane()];
  }

  /// Takes each lane's share of the costs with transforms of that size. Returns a bit for each cell that
  /// takes it.
  VPIPE_DEVICE std::uint32_t compare(int log2_size, bool is_allowed, BitsQ6 own, BitsQ6& cost) {
    const BitsQ6 parts = square_sum(cost, log2_size) + (log2_size > 3 ? kTransformBits / 2 : 0);
    const BitsQ6 whole = square_sum(own, log2_size);
    const bool wins = is_allowed && whole <= parts;
    if (wins) log2_transform_ = log2_size;
    if (is_allowed) cost = lane() % lanes_in(log2_size) == 0 ? minimum(whole, parts) : 0;
    return cell_ballot(wins);
  }

  VPIPE_DEVICE void reconstruct() {
#pragma unroll 1
    for (int turn = 0; turn < 8 && (coded_[0] | coded_[1]) != 0; ++turn) {
      const int log2_size = kLog2MinTu + turn / 2;
      const bool chroma = turn % 2 != 0;
      const std::uint64_t coded = chroma ? coded_[1] : coded_[0];
      SheetUse use = sheet_for(cell_ballot(log2_transform_ == log2_size), log2_size, chroma, false);
      use.slots = blocks_with_levels(use, coded);
      if (use.slots == 0) continue;
      decode_levels(job_, quality_, memory_.sheet, use,
                    simt::global(job_.groups) + kQuadrantBlocks * index_ + first_block_of(chroma), coded);
      use.for_each_slot([&](int slot) { add_residual(use, slot); });
    }
  }

  /// The slots of those transform blocks in `use` that have a bit in `coded`.
  static VPIPE_DEVICE std::uint64_t blocks_with_levels(const SheetUse& use, std::uint64_t coded) {
    const auto has = [&](int slot) {
      return (coded & use.slots & bit_run(use.first_of(slot), use.block_slots())) != 0;
    };
    if ((coded & use.slots) == 0) return 0;
    return simt::ballot(has(lane())) | std::uint64_t{simt::ballot(has(lane() + 32))} << 32;
  }

  VPIPE_DEVICE void add_residual(const SheetUse& use, int slot) const {
    const BlockSite site(corner_, first_block_of(use.chroma) + slot);
    const PlaneView plane(job_, job_.decoded, site.plane);
    Samples block;
    Samples residual;
    plane.load(site.at, block);
    get_samples(memory_.sheet, use, slot, residual);
#pragma unroll
    for (int i = 0; i < 16; ++i) block[i] = clip_to_depth(block[i] + residual[i], job_.bit_depth);
    plane.store(site.at, block);
  }

  const PictureJob& job_;
  int index_;
  InterMemory& memory_;
  Point corner_;
  Point at_;  ///< This lane's cell.
  bool inside_;
  Shape shape_;
  Motion motion_;
  Quality quality_;
  int log2_transform_ = 0;
  std::uint64_t coded_[2] = {};  ///< The luma and the chroma slots that have levels.
};

template <class T>
struct CodeInter {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 16;
  using Shared = InterMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.intra() || job.deep() != (sizeof(T) > 1) ? 0 : job.grid.quadrants();
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int index, Shared& memory) {
    if (job.grid.contains(job.grid.quadrant_corner(index))) InterQuadrant<T>(job, index, memory).run();
  }
};

}  // namespace

void code_inter(const Pictures& pictures) {
  launch(CodeInter<Sample>{}, &StageTimes::reconstruct_us, pictures);
  launch(CodeInter<DeepSample>{}, &StageTimes::reconstruct_us, pictures);
}

}  // namespace vpipe::gpu::hevc
