// Divides each CTU into inter coding units, and gives them their motion. A warp goes through a CTU in coding
// order, so each block meets its true merge candidates. A lane takes one entry of the cost table.
//
// The CTUs of a square go as a wavefront, with a warp for each row. Warps take rows by ticket and wait only
// for earlier ones, so they cannot deadlock. Across the square's border, the search's guesses stand for the
// motion.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/cost_table.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

constexpr BitsQ4 kNever = 1 << 26;

/// The motion in and round a CTU. It lies in shared memory.
struct CtuField {
  Point corner;
  Motion cells[9][10];  ///< They start one row and one column before the CTU.
  /// The temporal candidates by macroblock, for the first references. They stand in for those of the second.
  Motion temporals[4][5];

  VPIPE_DEVICE Motion& at(Point at) {
    return cells[((at.y - corner.y) >> 3) + 1][((at.x - corner.x) >> 3) + 1];
  }
  VPIPE_DEVICE Motion at(Point at) const {
    return cells[((at.y - corner.y) >> 3) + 1][((at.x - corner.x) >> 3) + 1];
  }

  VPIPE_DEVICE Predictor temporal(Point at, int list, int /*index*/) const {
    const MotionVector vector = temporals[(at.y - corner.y) >> 4][(at.x - corner.x) >> 4].lists[list];
    return vector.used() ? Predictor{vector.x(), vector.y(), true} : Predictor{};
  }
};

/// The best way to code a square as one coding unit.
struct UnitChoice {
  Motion motions[2];
  BitsQ4 cost;
  Shape shape;
};

/// A square whose four parts are being chosen.
struct Pending {
  UnitChoice undivided;
  BitsQ4 divided;
};

struct CtuMemory {
  CostTable tables[4];
  CostTable whole;  ///< Its first four cells are the quadrants.
  CtuField field;
  Shape shapes[64];
  Pending pending[kLog2Ctu - kLog2MinCu];
};

/// Every call is warp-wide.
class CtuChooser {
 public:
  VPIPE_DEVICE CtuChooser(const PictureJob& job, Point corner, CtuMemory& memory)
      : job_(job), corner_(corner), memory_(memory) {}

  /// Loads what needs no neighbour.
  VPIPE_DEVICE void open() {
#pragma unroll 1
    for (int i = 0; i < 4; ++i) {
      if (job_.grid.contains(corner_.part(i, kLog2Quadrant)))
        copy_table(simt::global(job_.tables)[4 * job_.grid.ctu_at(corner_) + i], memory_.tables[i]);
    }
    if (lane() == 0) {
      memory_.field.corner = corner_;
      memory_.whole.count = memory_.whole.searched = memory_.whole.turn = 0;
    }
    if (const Point at{corner_.x + lane() % 5 * 16, corner_.y + lane() / 5 * 16};
        lane() < 20 && job_.grid.contains(at)) {
      memory_.field.temporals[lane() / 5][lane() % 5] = {
          {collocated_vector(job_, at, 0, 0).vector(),
           job_.is_b_slice() ? collocated_vector(job_, at, 1, 0).vector() : MotionVector::none()}};
    }
    simt::sync_warp();
  }

  /// `square` is the corner of the CTUs that are chosen as one wavefront, and `side` their size in samples.
  VPIPE_DEVICE void load_neighbours(Point square, int side) {
    const Point at = lane() < 10 ? Point{corner_.x + 8 * lane() - 8, corner_.y - 8}
                                 : Point{corner_.x - 8, corner_.y + 8 * (lane() - 10)};
    const bool is_chosen = at.x >= square.x && at.y >= square.y && at.x < square.x + side;
    if (lane() < 18 && job_.grid.contains(at))
      memory_.field.at(at) = simt::global(is_chosen ? job_.chosen : job_.guesses)[job_.grid.cell_at(at)];
    simt::sync_warp();
  }

  /// Walks the quadtree depth first. A square is settled once its last part is.
  VPIPE_DEVICE void choose() {
    int cell = 0;
    int log2_size = kLog2Ctu;
#pragma unroll 1
    for (;;) {
      const Point at = corner_.part(cell, kLog2MinCu);
      BitsQ4 cost = 0;
      if (job_.grid.contains(at)) {
        UnitChoice choice{{}, kNever, {}};
        const bool divides = !job_.grid.holds(at, log2_size) || choose_unit(at, log2_size, choice);
        if (divides) {
          if (lane() == 0) pending(log2_size) = {choice, job_.knob[8]};
          simt::sync_warp();
          --log2_size;
          continue;
        }
        commit(cell, choice);
        cost = choice.cost;
      }
      for (; log2_size < kLog2Ctu; ++log2_size) {
        const Pending parent = pending(log2_size + 1);
        cost += parent.divided;
        simt::sync_warp();
        if (const int cells = parts_in(log2_size, kLog2MinCu); (cell & 3 * cells) != 3 * cells) break;
        cell &= -parts_in(log2_size + 1, kLog2MinCu);
        if (parent.undivided.cost <= cost) commit(cell, parent.undivided);
        cost = minimum(cost, parent.undivided.cost);
      }
      if (log2_size == kLog2Ctu) return;
      if (lane() == 0) pending(log2_size + 1).divided = cost;
      simt::sync_warp();
      cell += parts_in(log2_size, kLog2MinCu);
    }
  }

  VPIPE_DEVICE void store() const {
    for (int cell = lane(); cell < 64; cell += 32) {
      const Point at = corner_.part(cell, kLog2MinCu);
      if (!job_.grid.contains(at)) continue;
      job_.chosen[job_.grid.cell_at(at)] = memory_.field.at(at);
      job_.shapes[job_.grid.cell_at(at)] = memory_.shapes[cell];
    }
  }

 private:
  /// A prediction block's motion, and its costs.
  struct BlockChoice {
    Motion motion;
    BitsQ4 bits;
    BitsQ4 uncoded;
    BitsQ4 coded;
    int merges;
  };

  VPIPE_DEVICE Pending& pending(int log2_size) const {
    return memory_.pending[kLog2Ctu - log2_size];
  }

  VPIPE_DEVICE void commit(int first, const UnitChoice& choice) {
    const Shape shape = choice.shape;
    for (int cell = first + lane(); cell < first + parts_in(shape.log2_size, kLog2MinCu); cell += 32) {
      const Point at = corner_.part(cell, kLog2MinCu);
      const int part = PredictionBlock::holding(at, shape.log2_size, shape.partition).part;
      memory_.field.at(at) = select(part == 0, choice.motions[0], choice.motions[1]);
      memory_.shapes[cell] = shape;
    }
    simt::sync_warp();
  }

  /// What a square would cost if each cell had its best motion for nothing.
  VPIPE_DEVICE BitsQ4 least_possible(Point at, int log2_size) const {
    BitsQ4 sum = 0;
    const int first = 16 * at.quadrant() + at.cell();
    for (int cell = first + lane(); cell < first + parts_in(log2_size, kLog2MinCu); cell += 32)
      sum += least_cost(memory_.tables[cell / 16], cell % 16);
    return simt::group_sum<32>(sum);
  }

  /// Returns whether dividing the square might do better.
  VPIPE_DEVICE bool choose_unit(Point at, int log2_size, UnitChoice& best) {
    BitsQ4 room = 0;
    BlockChoice first{};
    // The turns are the whole, the two rows and the two columns.
#pragma unroll 1
    for (int turn = 0; turn < 5; ++turn) {
      const PredictionBlock block{at, log2_size, static_cast<Partition>((turn + 1) / 2),
                                  turn == 0 ? 0 : (turn + 1) % 2};
      const BlockChoice own = choose_block(block);
      if (turn % 2 == 1) {
        first = own;
        commit(16 * at.quadrant() + at.cell(), {{own.motion, own.motion}, 0, shape_of(block, 0, false)});
        continue;
      }
      const bool skips = turn == 0 && own.merges != 0;
      const BitsQ4 bits = first.bits + own.bits + (turn == 0 ? 0 : job_.knob[9]);
      const BitsQ4 cost =
          bits + minimum(first.uncoded + own.uncoded, first.coded + own.coded + residual_bits(skips));
      if (cost < best.cost)
        best = {
            {select(turn == 0, own.motion, first.motion), own.motion}, cost, shape_of(block, bits, skips)};
      if (log2_size == kLog2MinCu) return false;
      if (turn == 0) room = cost - least_possible(at, log2_size);
      if (!job_.effort.halves || room < 16 * job_.effort.least_division_gain) break;
    }
    return room >= 16 * job_.effort.least_division_gain;
  }

  static VPIPE_DEVICE Shape shape_of(const PredictionBlock& block, BitsQ4 bits, bool may_skip) {
    return {static_cast<std::uint8_t>(block.log2_size), block.partition,
            static_cast<std::uint8_t>(minimum(bits / 16, 255)), may_skip};
  }

  /// What it costs that a coding unit has a residual at all.
  VPIPE_DEVICE BitsQ4 residual_bits(bool may_skip) const {
    return may_skip ? job_.knob[10] : job_.knob[11];
  }

  VPIPE_DEVICE BlockChoice choose_block(const PredictionBlock& block) {
    const bool is_whole = block.partition == Partition::whole;
    const Candidates candidates(job_, memory_.field, block);
    Motion list[kMergeCandidates] = {};
    const int originals = candidates.merge_list(list);
    price_candidates(block, list,
                     is_whole && block.log2_size >= job_.knob[12] ? kMergeCandidates : originals);

    const CostTable& table =
        block.log2_size == kLog2Ctu ? memory_.whole : memory_.tables[block.unit.quadrant()];
    const int entry = minimum(lane(), table.count - 1);
    BlockChoice own{table.motions[entry], 0, 0, 0, 0};
    own.bits = vector_bits(candidates, own.motion) + (is_whole ? job_.knob[13] : 24);
#pragma unroll
    for (int i = kMergeCandidates - 1; i >= 0; --i) {
      if (list[i] != own.motion) continue;
      own.bits = (is_whole ? job_.knob[14] : 16) + (i == 0 ? 10 : 16 + 16 * minimum(i, 3));
      own.merges = 1;
    }
    add_cells(table, entry, block, own);
    const BitsQ4 cost =
        own.bits + minimum(own.uncoded, own.coded + residual_bits(is_whole && own.merges != 0));
    return shuffle(own, cheapest(cost).lane);
  }

  static VPIPE_DEVICE void add_cells(const CostTable& table, int entry, const PredictionBlock& block,
                                     BlockChoice& choice) {
    const bool is_ctu = block.log2_size == kLog2Ctu;
    const int first = is_ctu ? 0 : block.unit.cell();
    const int count = is_ctu ? 4 : parts_in(block.log2_size, kLog2MinCu);
    const int part_bit = block.partition == Partition::rows      ? count / 2
                         : block.partition == Partition::columns ? count / 4
                                                                 : 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      if ((i & part_bit) != block.part * part_bit) continue;
      const CostTable::Cost cost = table.costs[first + i][entry];
      // A quadrant whose cost is out of range would make the CTU seem too cheap.
      choice.uncoded += is_ctu && cost.uncoded == CostTable::kMostCost ? kNever / 8 : cost.uncoded;
      choice.coded += is_ctu && cost.coded == CostTable::kMostCost ? kNever / 8 : cost.coded;
    }
  }

  /// The bits of a motion that is not merged.
  VPIPE_DEVICE BitsQ4 vector_bits(const Candidates<CtuField>& candidates, Motion motion) const {
    BitsQ4 bits = !job_.is_b_slice() ? 0 : motion.is_bi() ? 16 : 28;
#pragma unroll 1
    for (int list = 0; list < 2; ++list) {
      const MotionVector vector = motion.in(list);
      if (!vector.used()) continue;
      Predictor both[2];
      candidates.predictors(list, vector.reference(), both);
      bits += 16 * job_.list_sizes[list] + minimum(difference_bits(vector, both[0].x, both[0].y),
                                                   difference_bits(vector, both[1].x, both[1].y));
    }
    return bits;
  }

  /// Gives the first `count` merge candidates entries. A whole CTU also gets its quadrants' best motion.
  VPIPE_DEVICE void price_candidates(const PredictionBlock& block, const Motion (&list)[kMergeCandidates],
                                     int count) {
    const bool is_ctu = block.log2_size == kLog2Ctu;
    Motion own = Motion::none();
#pragma unroll
    for (int i = 0; i < kMergeCandidates; ++i) own = select(lane() == i && i < count, list[i], own);
    if (const CostTable& table = memory_.tables[lane() % 4];
        is_ctu && memory_.whole.count == 0 && lane() / 4 == 2)
      own = table.motions[table.best];
#pragma unroll 1
    for (std::uint32_t rest = simt::ballot(may_be_chosen(own)); rest != 0; rest &= rest - 1) {
      const Motion motion = shuffle(own, lowest_bit(rest));
      if (is_ctu && find_entry(memory_.whole, motion) >= 0) continue;
      const int whole_entry = is_ctu ? claim_entry(memory_.whole, motion) : 0;
      const int first = is_ctu ? 0 : block.unit.quadrant();
#pragma unroll 1
      for (int quadrant = first; quadrant < (is_ctu ? 4 : first + 1); ++quadrant) {
        CostTable& table = memory_.tables[quadrant];
        int entry = find_entry(table, motion);
        if (entry < 0)
          entry = add_entry(table, StripPricer(job_, corner_.part(quadrant, kLog2Quadrant)), motion);
        if (is_ctu) sum_quadrant(table.costs[lane() % 16][entry], memory_.whole.costs[quadrant][whole_entry]);
      }
    }
  }

  static VPIPE_DEVICE void sum_quadrant(CostTable::Cost own, CostTable::Cost& sum) {
    const auto total = [](int cost) {
      return static_cast<std::uint16_t>(minimum(simt::group_sum<32>(cost) / 2, CostTable::kMostCost));
    };
    const CostTable::Cost both{total(own.uncoded), total(own.coded)};
    if (lane() == 0) sum = both;
    simt::sync_warp();
  }

  const PictureJob& job_;
  Point corner_;
  CtuMemory& memory_;
};

struct ChooseUnits : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 12;
  using Shared = CtuMemory;

  static constexpr int squares_in_row(const PictureJob& job) {
    return divide_up(job.grid.columns, job.effort.wavefront_side);
  }
  static constexpr int blocks(const PictureJob& job) {
    return job.intra() ? 0 : squares_in_row(job) * job.grid.rows;
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int /*block*/, Shared& memory) {
    const int ticket = simt::shuffle(lane() == 0 ? simt::atomic_add(&job.tickets->next_row, 1) : 0, 0);
    const int side = job.effort.wavefront_side;
    const int row = ticket / squares_in_row(job);
    const int first = ticket % squares_in_row(job) * side;
    const int end = minimum(first + side, job.grid.columns);
    int* const decided = simt::global(job.decided) + row * job.grid.columns;
#pragma unroll 1
    for (int column = first; column < end; ++column) {
      CtuChooser chooser(job, {column << kLog2Ctu, row << kLog2Ctu}, memory);
      chooser.open();
      if (row % side != 0) {
        while (simt::load_relaxed(decided + minimum(column + 1, end - 1) - job.grid.columns) == 0)
          simt::pause();
        simt::fence();
      }
      chooser.load_neighbours({first << kLog2Ctu, (row - row % side) << kLog2Ctu}, side << kLog2Ctu);
      chooser.choose();
      chooser.store();
      simt::fence();
      simt::sync_warp();
      if (lane() == 0) simt::store_relaxed(decided + column, 1);
    }
  }
};

}  // namespace

void choose_units(const Pictures& pictures) {
  launch(ChooseUnits{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::hevc
