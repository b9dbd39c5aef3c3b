#pragma once
// Prices motion for a `CostTable`. A warp prices one motion in all the cells of a quadrant at once, so the
// blocks that later meet it as a candidate only have to add up their cells.

#include "gpu/hevc/motion/candidates.cuh"
#include "gpu/hevc/motion/pricers.cuh"

namespace vpipe::gpu::hevc {

/// Warp-wide. The entry that has `motion`, or -1.
VPIPE_DEVICE int find_entry(const CostTable& table, Motion motion) {
  return lowest_bit(simt::ballot(lane() < table.count && table.motions[lane()] == motion));
}

/// Warp-wide. Gives `motion` an entry, whose costs the caller sets before the warp next meets.
VPIPE_DEVICE int claim_entry(CostTable& table, Motion motion) {
  const int entry = table.count < CostTable::kEntries ? table.count : maximum(table.turn, table.searched);
  simt::sync_warp();
  if (lane() == 0) {
    table.motions[entry] = motion;
    table.count = maximum(table.count, entry + 1);
    table.turn = (entry + 1) % CostTable::kEntries;
  }
  return entry;
}

/// Warp-wide.
template <class Pricer>
VPIPE_DEVICE int add_entry(CostTable& table, const Pricer& pricer, Motion motion) {
  const CostTable::Cost cost = pricer.price(motion);
  const int entry = claim_entry(table, motion);
  if (lane() % 2 == 0) table.costs[lane_cell()][entry] = cost;
  simt::sync_warp();
  return entry;
}

/// Warp-wide. Prices each lane's motion, unless the table has it or has `most` entries.
template <class Pricer>
VPIPE_DEVICE void add_entries(CostTable& table, const Pricer& pricer, Motion motion, int most) {
#pragma unroll 1
  for (std::uint32_t rest = simt::ballot(may_be_chosen(motion)); rest != 0 && table.count < most;) {
    const Motion next = shuffle(motion, lowest_bit(rest));
    rest &= ~simt::ballot(motion == next);
    if (find_entry(table, next) < 0) add_entry(table, pricer, next);
  }
}

/// The least cost that any entry has in a cell.
VPIPE_DEVICE BitsQ4 least_cost(const CostTable& table, int cell) {
  int least = CostTable::kMostCost;
#pragma unroll 4
  for (int i = 0; i < table.count; ++i) least = minimum(least, table.costs[cell][i].coded);
  return least;
}

/// The least that a square is likely to cost.
constexpr BitsQ4 best_outlook(const CostTable::Outlook& outlook, const Effort& effort) {
  const BitsQ4 halved = minimum(outlook.partitions[1], outlook.partitions[2]) + effort.least_halves_bits;
  return minimum(minimum(outlook.partitions[0] + effort.least_unit_bits, halved), outlook.divided);
}

/// A CTU's quadrants share no table, so this takes each to have its own best motion.
VPIPE_DEVICE CostTable::Outlook ctu_outlook(const CostTable* tables, const PictureJob& job) {
  BitsQ4 whole = 0;
  BitsQ4 divided = kDivisionBits;
  for (int i = 0; i < 4; ++i) {
    whole += tables[i].outlooks[4].partitions[0];
    divided += best_outlook(tables[i].outlooks[4], job.effort);
  }
  return {{whole, whole, whole}, divided};
}

/// The best motion of each of a CTU's quadrants, in the last four lanes.
VPIPE_DEVICE Motion ctu_offer(const CostTable* tables) {
  return lane() >= 28 ? tables[lane() % 4].best : Motion::none();
}

/// Whether dividing a square gains so much that it need not be tried as one coding unit.
constexpr bool is_hopeless(const CostTable::Outlook& outlook, const Effort& effort) {
  return minimum(outlook.partitions[1], outlook.partitions[2]) - outlook.divided >= 16 * effort.hopeless_gain;
}

/// Warp-wide.
VPIPE_DEVICE void copy_table(const CostTable& from, CostTable& to) {
#pragma unroll
  for (int i = lane(); i < int{sizeof(CostTable) / sizeof(Words4)}; i += 32)
    reinterpret_cast<Words4*>(&to)[i] = reinterpret_cast<const Words4*>(&from)[i];
}

}  // namespace vpipe::gpu::hevc
