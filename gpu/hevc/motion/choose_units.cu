// Divides each CTU into inter coding units, and gives them their motion. A warp goes through a CTU in coding
// order, so each block meets its true merge candidates. A lane takes one entry of the cost table.
//
// A warp takes the CTUs of one area in turn, and all areas go at once. Across an area's border, the search's
// guesses stand for the motion.

#include "gpu/hevc/common/stages.hpp"
#include "gpu/hevc/motion/cost_table.cuh"
#include "gpu/hevc/motion/ctu_field.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::hevc {
namespace {

constexpr BitsQ4 kNever = 1 << 26;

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
template <class Pricer>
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
    if (lane() == 0) memory_.whole.count = memory_.whole.searched = memory_.whole.turn = 0;
    memory_.field.open(job_, corner_);
  }

  /// `area` is the corner of the CTUs that this warp takes.
  VPIPE_DEVICE void load_neighbours(Point area) {
    const Point cell = lane() < 10 ? Point{lane() - 1, -1} : Point{-1, lane() - 10};
    const Point at{corner_.x + 8 * cell.x, corner_.y + 8 * cell.y};
    const bool is_chosen =
        at.x >= area.x && at.y >= area.y && at.x < area.x + (job_.effort.area_columns << kLog2Ctu);
    if (lane() < 18 && job_.grid.contains(at))
      memory_.field.at(cell.x, cell.y) =
          simt::global(is_chosen ? job_.chosen : job_.guesses)[job_.grid.cell_at(at)];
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
        const bool divides = !job_.grid.holds(at, log2_size) || choose_unit(cell, log2_size, choice);
        if (divides) {
          if (lane() == 0) pending(log2_size) = {choice, kDivisionBits};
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
      job_.chosen[job_.grid.cell_at(at)] = memory_.field.at(z_column(cell), z_row(cell));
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
      const Point at = Point{}.part(cell, kLog2MinCu);
      const int part = PredictionBlock::holding(at, shape.log2_size, shape.partition).part;
      memory_.field.at(at.x >> 3, at.y >> 3) = select(part == 0, choice.motions[0], choice.motions[1]);
      memory_.shapes[cell] = shape;
    }
    simt::sync_warp();
  }

  /// Returns whether dividing the square, which starts at `cell`, might do better.
  VPIPE_DEVICE bool choose_unit(int cell, int log2_size, UnitChoice& best) {
    const bool is_least = log2_size == kLog2MinCu;
    const CostTable::Outlook outlook =
        log2_size == kLog2Ctu
            ? ctu_outlook(memory_.tables, job_)
            : memory_.tables[cell / 16].outlooks[log2_size == kLog2Quadrant ? 4 : cell / 4 % 4];
    if (!is_least && is_hopeless(outlook, job_.effort)) return true;
    const BitsQ4 better_halves = minimum(outlook.partitions[1], outlook.partitions[2]);
    BlockChoice first{};
    // The turns are the whole, the two rows and the two columns.
#pragma unroll 1
    for (int turn = 0; turn < 5; ++turn) {
      const PredictionBlock block{Point{}.part(cell, kLog2MinCu), log2_size,
                                  static_cast<Partition>((turn + 1) / 2), turn == 0 ? 0 : (turn + 1) % 2};
      const BitsQ4 halved = turn < 3 ? outlook.partitions[1] : outlook.partitions[2];
      if (turn % 2 == 1 &&
          (halved + job_.effort.least_halves_bits >= best.cost || halved > better_halves + kHalvesSlack)) {
        ++turn;
        continue;
      }
      const BlockChoice own = choose_block(block, cell);
      if (turn % 2 == 1) {
        first = own;
        commit(cell, {{own.motion, own.motion}, 0, shape_of(block, 0, false)});
        continue;
      }
      const bool skips = turn == 0 && own.merges != 0;
      const BitsQ4 bits = first.bits + own.bits + (turn == 0 ? 0 : kHalvesBits);
      const BitsQ4 cost =
          bits + minimum(first.uncoded + own.uncoded, first.coded + own.coded + residual_bits(skips));
      if (cost < best.cost)
        best = {
            {select(turn == 0, own.motion, first.motion), own.motion}, cost, shape_of(block, bits, skips)};
      if (is_least || !job_.effort.halves) break;
    }
    return !is_least && outlook.divided < best.cost;
  }

  static VPIPE_DEVICE Shape shape_of(const PredictionBlock& block, BitsQ4 bits, bool may_skip) {
    return {static_cast<std::uint8_t>(block.log2_size), block.partition,
            static_cast<std::uint8_t>(minimum(bits / 16, 255)), may_skip};
  }

  static constexpr BitsQ4 residual_bits(bool may_skip) {
    return may_skip ? kNoSkipBits : kResidualBits;
  }

  /// `cell` is the first of the block's coding unit.
  VPIPE_DEVICE BlockChoice choose_block(const PredictionBlock& block, int cell) {
    const bool is_whole = block.partition == Partition::whole;
    const bool is_ctu = block.log2_size == kLog2Ctu;
    const CostTable& table = is_ctu ? memory_.whole : memory_.tables[cell / 16];
    const Neighbours neighbours(memory_.field, block);
    const int originals = neighbours.list_merges(job_.is_b_slice(), job_.list_sizes[0]);
    // Of the candidates that have no entry yet, larger blocks get more priced.
    const int wanted = is_whole && is_ctu ? kMergeCandidates : block.log2_size > kLog2MinCu ? originals : 0;
    std::uint32_t missing = 0;
    int index = merge_index(table, missing);
    if ((missing & ((1U << wanted) - 1)) != 0 || table.count == 0) {
      price_candidates(missing & ((1U << wanted) - 1), is_ctu, cell / 16);
      index = merge_index(table, missing);
    }

    const int entry = minimum(lane(), table.count - 1);
    BlockChoice own{table.motions[entry], 0, 0, 0, index >= 0 ? 1 : 0};
    const BitsQ4 flags = !job_.is_b_slice()   ? 16
                         : own.motion.is_bi() ? 16 + 32 * job_.list_sizes[0]
                                              : 28 + 16 * job_.list_sizes[0];
    own.bits = neighbours.vector_bits(own.motion) + flags + (is_whole ? kWholeVectorBits : kHalfVectorBits);
    if (index >= 0) own.bits = kMergeBits + (index == 0 ? 10 : 16 * minimum(index + 1, kMergeCandidates - 1));
    add_cells(table, entry, is_ctu ? 0 : cell % 16, block, own);
    const BitsQ4 cost = own.bits + minimum(own.uncoded, own.coded + residual_bits(is_whole && index >= 0));
    return shuffle(own, cheapest(lane() < table.count ? cost : kMaxCost).lane);
  }

  /// The place of this lane's entry in the merge list, or -1. `missing` gets a bit for each candidate that
  /// has no entry.
  VPIPE_DEVICE int merge_index(const CostTable& table, std::uint32_t& missing) const {
    const Motion own = table.motions[lane()];
    int index = -1;
    missing = 0;
#pragma unroll
    for (int i = kMergeCandidates - 1; i >= 0; --i) {
      const bool is_own = lane() < table.count && memory_.field.merges[i] == own;
      index = is_own ? i : index;
      missing |= any(is_own) ? 0 : 1U << i;
    }
    return index;
  }

  static VPIPE_DEVICE void add_cells(const CostTable& table, int entry, int first,
                                     const PredictionBlock& block, BlockChoice& choice) {
    const bool is_ctu = block.log2_size == kLog2Ctu;
    const int count = is_ctu ? 4 : parts_in(block.log2_size, kLog2MinCu);
    const int part_bit = block.partition == Partition::rows      ? count / 2
                         : block.partition == Partition::columns ? count / 4
                                                                 : 0;
    int most = 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      const CostTable::Cost cost = table.costs[first + i][entry];
      const bool counts = (i & part_bit) == block.part * part_bit;
      choice.uncoded += counts ? cost.uncoded : 0;
      choice.coded += counts ? cost.coded : 0;
      most = maximum(most, cost.coded);
    }
    // A quadrant whose cost is out of range would make the CTU seem too cheap.
    if (is_ctu && most == CostTable::kMostCost) choice.uncoded = choice.coded = kNever / 4;
  }

  /// Gives entries to the merge candidates that have a bit in `wanted`. A whole CTU also gets its quadrants'
  /// best motion.
  VPIPE_DEVICE void price_candidates(std::uint32_t wanted, bool is_ctu, int first) {
    Motion own = (wanted >> lane() & 1) != 0 ? memory_.field.merges[lane()] : Motion::none();
    if (is_ctu && memory_.whole.count == 0 && lane() >= kMergeCandidates) own = ctu_offer(memory_.tables);
#pragma unroll 1
    for (std::uint32_t rest = simt::ballot(may_be_chosen(own)); rest != 0; rest &= rest - 1) {
      const Motion motion = shuffle(own, lowest_bit(rest));
      if (is_ctu && find_entry(memory_.whole, motion) >= 0) continue;
      const int whole_entry = is_ctu ? claim_entry(memory_.whole, motion) : 0;
#pragma unroll 1
      for (int quadrant = first; quadrant < (is_ctu ? 4 : first + 1); ++quadrant) {
        CostTable& table = memory_.tables[quadrant];
        int entry = find_entry(table, motion);
        if (entry < 0) entry = add_entry(table, Pricer(job_, corner_.part(quadrant, kLog2Quadrant)), motion);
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

template <class Pricer>
struct ChooseUnits : LeavesGpuIdle {
  static constexpr int kThreads = 32;
  static constexpr int kMinBlocks = 14;
  using Shared = CtuMemory;

  static constexpr int areas_in_row(const PictureJob& job) {
    return divide_up(job.grid.columns, job.effort.area_columns);
  }

  static constexpr int blocks(const PictureJob& job) {
    return blocks_with<Pricer>(job, areas_in_row(job) * divide_up(job.grid.rows, job.effort.area_rows));
  }

  static VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& memory) {
    const int columns = job.effort.area_columns;
    const Point area{block % areas_in_row(job) * columns << kLog2Ctu,
                     block / areas_in_row(job) * job.effort.area_rows << kLog2Ctu};
#pragma unroll 1
    for (int i = 0; i < columns * job.effort.area_rows; ++i) {
      const Point corner{area.x + (i % columns << kLog2Ctu), area.y + (i / columns << kLog2Ctu)};
      if (!job.grid.contains(corner)) continue;
      CtuChooser<Pricer> chooser(job, corner, memory);
      chooser.open();
      chooser.load_neighbours(area);
      chooser.choose();
      chooser.store();
      simt::sync_warp();
    }
  }
};

}  // namespace

void choose_units(const Pictures& pictures) {
  launch(ChooseUnits<LossyPricer>{}, &StageTimes::decide_us, pictures);
  launch(ChooseUnits<LosslessPricer>{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::hevc
