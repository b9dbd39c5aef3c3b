// Chooses where a picture is intra, the sizes of those coding units, and a shortlist of modes for each. A
// warp takes a quadrant. For each size it finds the likeliest modes, and prices the best in full against the
// smaller sizes and the inter coding units. The neighbours are the inter result, or a key picture's source,
// so all quadrants run at once.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/intra/prediction.cuh"
#include "gpu/hevc/transform/quadrant_coder.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

struct PlanMemory {
  QuadrantMemory quadrant;
  Edges edges;
};

/// The sum of the magnitudes of a difference's 4x4 Hadamard transform.
VPIPE_DEVICE int hadamard_sum(const Samples& differences) {
  Samples rows;
#pragma unroll
  for (int i = 0; i < 16; i += 4) {
    const int* d = differences + i;
#pragma unroll
    for (int k = 0; k < 4; ++k)
      rows[i + k] = (k % 2 == 0 ? d[0] + d[1] : d[0] - d[1]) +
                    (k < 2 ? 1 : -1) * (k % 2 == 0 ? d[2] + d[3] : d[2] - d[3]);
  }
  // The last butterfly's two magnitudes add up to twice the larger of its inputs'.
  int sum = 0;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    sum += maximum(absolute(rows[k] + rows[k + 4]), absolute(rows[k + 8] + rows[k + 12])) +
           maximum(absolute(rows[k] - rows[k + 4]), absolute(rows[k + 8] - rows[k + 12]));
  }
  return sum;
}

/// The cheapest modes so far. A key is a cost above a mode.
struct Ranking {
  int keys[3] = {INT32_MAX, INT32_MAX, INT32_MAX};

  VPIPE_DEVICE void add(int key) {
    if (key == keys[0] || key == keys[1]) return;
    keys[2] = clamp(key, keys[1], keys[2]);
    keys[1] = clamp(key, keys[0], keys[1]);
    keys[0] = minimum(key, keys[0]);
  }

  VPIPE_DEVICE Shortlist shortlist() const {
    const auto mode = [&](int i) { return static_cast<std::uint8_t>(keys[i] & 63); };
    return {{mode(0), mode(1), mode(2), 0}};
  }
};

/// Every call is warp-wide.
class IntraPlanner {
 public:
  VPIPE_DEVICE IntraPlanner(const PictureJob& job, int index, Pass pass, PlanMemory& memory)
      : job_(job),
        index_(index),
        memory_(memory),
        neighbours_(job.intra() && pass == Pass::all ? job.source : job.decoded),
        corner_(job.grid.quadrant_corner(index)),
        at_(corner_.part(lane_cell(), kLog2MinCu)),
        inside_(job.grid.contains(at_)),
        inter_size_(job.intra() || !inside_ ? 0 : job.cell(at_).log2_size),
        inter_cost_(job.intra() || !inside_ || lane() % 2 != 0 ? 0 : job.inter_costs[job.grid.cell_at(at_)]),
        quality_(job, corner_, any(inter_size_ == kLog2Ctu) ? kLog2Ctu : kLog2Quadrant) {}

  VPIPE_DEVICE void run() {
    if (quality_.is_forced && job_.intra())
      log2_size_ = job_.grid.holds(corner_, kLog2Quadrant) ? kLog2Quadrant : 4;
    if (!quality_.is_forced && (job_.intra() || has_a_chance())) choose_sizes();
    store();
  }

 private:
  /// A wall is the last row or column of macroblocks in a square.
  VPIPE_DEVICE bool meets_wall(int log2_size) const {
    const int side = 1 << job_.effort.log2_wall_distance;
    const int within = (1 << maximum(log2_size, 4)) - 1;
    return !job_.intra() && maximum((at_.x | within) % side, (at_.y | within) % side) == side - 1;
  }

  /// In a larger coding unit, this is an even share.
  VPIPE_DEVICE BitsQ6 macroblock_inter_cost() const {
    const int log2_unit = maximum(inter_size_, 4);
    return square_sum(inter_cost_, log2_unit) >> 2 * (minimum(log2_unit, kLog2Quadrant) - 4);
  }

  /// Takes each lane's share of the cost with blocks of 8x8. Returns whether other sizes may beat inter
  /// anywhere.
  VPIPE_DEVICE bool comes_close(BitsQ6 cost) const {
    const BitsQ6 inter = macroblock_inter_cost();
    const BitsQ6 intra = square_sum(cost, 4);
    return job_.lossless || any(inside_ && intra - kSmallBlocksBits < (inter >> 8) * kCloseToInter);
  }

  /// Whether some macroblock is costly, and the analysis did not find its inter prediction far better.
  VPIPE_DEVICE bool has_a_chance() const {
    const BitsQ6 cost = macroblock_inter_cost();
    const int index = job_.grid.macroblock_at(job_.grid.nearest(at_));
    const BlockCost& own = job_.costs[index];
    const bool is_close = job_.look_ahead_blocks != nullptr
                              ? job_.look_ahead_blocks[index].unpredicted >= job_.effort.intra_chance
                              : own.inter >= own.intra / 512 * job_.effort.intra_chance;
    return any(inside_ && is_close && cost >= 64 * job_.effort.intra_floor);
  }

  /// A lane's cost is its share of the best coding units so far.
  VPIPE_DEVICE void choose_sizes() {
    BitsQ6 cost = inside_ ? 2 * kMostBlockCost : 0;
#pragma unroll 1
    for (int turn = 0; turn < 4; ++turn) {
      // Blocks of 4x4 are tried only where those of 8x8 are costly.
      const int log2_size = turn < 2 ? 3 - turn : 2 + turn;
      const BitsQ6 parts = square_sum(cost, log2_size) + (log2_size > 3 ? kIntraDivisionBits : 0);
      const bool is_tried =
          job_.grid.holds(at_, log2_size) && (turn != 1 || parts >= 16 * job_.effort.intra_4x4_floor);
      BitsQ6 best = parts;
      if (any(is_tried)) {
        Shortlist shortlists[2];
        BitsQ6 whole = price(log2_size, is_tried, shortlists);
        if (meets_wall(log2_size)) whole += 16 * job_.effort.wall_bits * parts_in(maximum(log2_size, 3), 3);
        if (is_tried && whole < parts) {
          best = whole;
          log2_size_ = log2_size;
          shortlists_[0] = shortlists[0];
          shortlists_[1] = shortlists[1];
        }
      }
      if (turn == 0 && !job_.intra() && !comes_close(lane() % 2 == 0 ? best : 0)) {
        log2_size_ = 0;
        return;
      }
      const BitsQ6 inter = square_sum(inter_cost_, log2_size);
      if (turn > 0 && minimum(inter_size_, kLog2Quadrant) == maximum(log2_size, 3) && inter <= best) {
        best = inter;
        log2_size_ = 0;
      }
      cost = lane() % lanes_in(log2_size) == 0 ? best : 0;
    }
  }

  /// The RD cost of this lane's coding unit, if its prediction blocks have that size.
  VPIPE_DEVICE BitsQ6 price(int log2_size, bool is_tried, Shortlist (&shortlists)[2]) {
    const std::uint32_t cells = cell_ballot(is_tried);
    BitsQ6 cost = 0;
#pragma unroll 1
    for (int chroma = 0; chroma < 2; ++chroma) {
      const SheetUse use = sheet_for(cells, log2_size, chroma != 0, true);
      const int log2_count = (chroma != 0 ? 9 : 10) - 2 * use.log2_size;
      memory_.edges.load(job_, neighbours_, use.log2_size, use.chroma, log2_count, [&](int block) {
        if (chroma == 0) return IntraBlock{0, corner_.part(block, log2_size)};
        return IntraBlock{1 + (block >> (log2_count - 1)),
                          corner_.part(block & ((1 << log2_count >> 1) - 1), use.log2_size + 1)};
      });
      if (chroma == 0) find_modes(use, shortlists);
      const int first_mode = simt::shuffle(shortlists[0].modes[0], lane() & ~1);
#pragma unroll 1
      for (int i = 2 * chroma; i < 2 + chroma && is_tried; ++i)
        put_residual(use, i, i == 2 ? first_mode : i == 0 ? shortlists[0].modes[0] : shortlists[1].modes[0]);
      quantise_residuals(job_, quality_, memory_.quadrant, use,
                         chroma != 0 ? kChromaFlagBits : kLumaFlagBits);
      cost += lane_cost(memory_.quadrant.sheet.cost, use);
    }
    const BitsQ6 mode_bits = 64 * job_.effort.intra_block_bits * (log2_size == 2 ? 4 : 1);
    return square_sum(cost, log2_size) + mode_bits + (job_.intra() ? kKeyUnitBits : kIntraUnitBits);
  }

  VPIPE_DEVICE IntraPredictor predictor(const SheetUse& use, int index) const {
    const int slot = lane_block(index) - first_block_of(use.chroma);
    return {memory_.edges,  slot >> 2 * (use.log2_size - 2),           use.log2_size, use.chroma,
            job_.bit_depth, Point{}.part(slot - use.first_of(slot), 2)};
  }

  VPIPE_DEVICE void load_source(int index, Samples& block) const {
    const BlockSite site(corner_, inside_ ? lane_block(index) : 0);
    PlaneView(job_, job_.source, site.plane).load(site.at, block);
  }

  VPIPE_DEVICE void put_residual(const SheetUse& use, int index, int mode) {
    Samples block;
    Samples predicted;
    load_source(index, block);
    predictor(use, index).predict(mode, predicted);
#pragma unroll
    for (int i = 0; i < 16; ++i) block[i] -= predicted[i];
    memory_.quadrant.put(lane_block(index), block);
    memory_.quadrant.sheet.scans[lane_block(index) - first_block_of(use.chroma)] =
        intra_scan(mode, use.log2_size, use.chroma);
  }

  /// Tries planar, DC and every fourth angle, and then closes in on the best angle. A block larger than 4x4
  /// is judged by a chessboard of its parts.
  VPIPE_DEVICE void find_modes(const SheetUse& use, Shortlist (&shortlists)[2]) const {
    const bool is_least = use.log2_size == kLog2MinTu;
    const int qp = quality_.scaled_qp(job_, false);
    const int charge = job_.lossless ? 0 : (level_scale(qp % 6) << qp / 6) * kAngularShare >> 14;
#pragma unroll 1
    for (int turn = 0; turn < (is_least ? 2 : 1); ++turn) {
      const int index = is_least ? turn : lane() % 2;
      const IntraPredictor own = predictor(use, index);
      Samples block;
      load_source(index, block);
      Ranking ranking;
      int angle = INT32_MAX;
      int centre = 0;
#pragma unroll 1
      for (int step = 0; step < 15; ++step) {
        if (step == 11 || step == 13) centre = angle & 63;
        const int offset = (step % 2 == 0 ? 1 : -1) * (step < 13 ? 2 : 1);
        const int mode = step < 2    ? step
                         : step < 11 ? 4 * step - 6
                                     : clamp(centre + offset, kFirstAngular, kLastAngular);
        Samples predicted;
        own.predict(mode, predicted);
#pragma unroll
        for (int i = 0; i < 16; ++i) predicted[i] -= block[i];
        int sum = job_.lossless ? lossless_bits(predicted) : hadamard_sum(predicted);
        if (!is_least) sum = square_sum(sum, use.log2_size);
        const int key = minimum(sum + (mode < kFirstAngular ? 0 : charge), 1 << 24) << 6 | mode;
        ranking.add(key);
        if (step >= 2) angle = minimum(angle, key);
      }
      if (turn == 0) shortlists[0] = ranking.shortlist();
      shortlists[1] = ranking.shortlist();
    }
  }

  /// The wavefront sets the bits of the levels that it sends.
  VPIPE_DEVICE void store() const {
    const bool is_intra = inside_ && log2_size_ != 0;
    const std::uint32_t cells = cell_ballot(is_intra);
    if (inside_ && lane() % 8 == 0)
      job_.intra_progress[job_.grid.macroblock_at(at_)] = (cells >> lane_cell() & 15) != 0 ? 0 : 2;
    if (cells == 0) return;
    if (lane() == 0) {
      Quadrant& quadrant = job_.quadrants[index_];
      const std::uint64_t luma = sheet_for(cells, 2, false, true).slots;
      if (job_.intra()) quadrant = {{}, 0, static_cast<std::uint8_t>(quality_.qp), 0, 0};
      quadrant.coded[0] &= ~static_cast<std::uint32_t>(luma);
      quadrant.coded[1] &= ~static_cast<std::uint32_t>(luma >> 32);
      quadrant.coded[2] &= ~(cells | cells << 16);
      quadrant.intra_cells = cells;
    }
    if (!is_intra) return;
    for (int i = 0; i < 2; ++i)
      job_.shortlists[kQuadrantLumaBlocks * index_ + lane_block(i)] = shortlists_[i];
    if (lane() % 2 != 0) return;
    job_.cell(at_) = {Motion::none(),
                      static_cast<std::uint8_t>(maximum(log2_size_, kLog2MinCu)),
                      Partition::whole,
                      static_cast<std::uint8_t>(log2_size_),
                      kChromaFollowsLuma,
                      {},
                      {},
                      {},
                      0,
                      false};
  }

  const PictureJob& job_;
  int index_;
  PlanMemory& memory_;
  Planes neighbours_;
  Point corner_;
  Point at_;  ///< This lane's cell.
  bool inside_;
  int inter_size_;
  BitsQ6 inter_cost_;
  Quality quality_;
  int log2_size_ = 0;  ///< That of this lane's prediction blocks, or 0 if it stays inter.
  Shortlist shortlists_[2] = {};
};

struct PlanIntra {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 16;
  using Shared = PlanMemory;

  [[nodiscard]] constexpr int blocks(const PictureJob& job) const {
    return takes_part(job, pass) ? job.grid.quadrants() : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int index, Shared& memory) const {
    if (job.grid.contains(job.grid.quadrant_corner(index)))
      return IntraPlanner(job, index, pass, memory).run();
    if (lane() == 0) job.quadrants[index] = {};
  }

  Pass pass;
};

}  // namespace

void plan_intra(const Pictures& pictures, Pass pass) {
  launch(PlanIntra{pass}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::hevc
