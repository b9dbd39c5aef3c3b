#pragma once
// Prices motion for a `CostTable`. A warp prices one motion in all the cells of a quadrant at once, so the
// blocks that later meet it as a candidate only have to add up their cells.

#include "gpu/hevc/motion/candidates.cuh"
#include "gpu/hevc/motion/interpolation.cuh"
#include "gpu/warp/rd_cost.cuh"

namespace vpipe::gpu::hevc {

using Strip = Rows<8>;

template <int kRows>
VPIPE_DEVICE Rows<kRows> load_rows(const Image& image, Point at) {
  Rows<kRows> rows;
#pragma unroll
  for (int y = 0; y < kRows; ++y) rows.rows[y] = word_at(simt::global(image.at(at.x, at.y + y)));
  return rows;
}

/// This lane's part of a quadrant's source, and its lambda. Lanes outside the picture take samples from
/// inside, which cost nothing.
class StripPricer {
 public:
  VPIPE_DEVICE StripPricer(const PictureJob& job, Point quadrant)
      : job_(job),
        inside_(job.grid.contains(quadrant.part(lane_cell(), 3))),
        cell_(job.grid.nearest(quadrant.part(lane_cell(), 3))),
        model_(qp_at(job, macroblock()), bit_price(job, macroblock()) * job.knob[0] >> 8),
        scale_(inside_ ? (1U << 28) / model_.price(4) : 0) {}

  VPIPE_DEVICE bool inside() const { return inside_; }
  VPIPE_DEVICE int macroblock() const { return job_.grid.macroblock_at(cell_); }
  VPIPE_DEVICE Point corner() const { return {cell_.x + 4 * (lane() % 2), cell_.y}; }
  VPIPE_DEVICE Strip source() const { return load_rows<8>(job_.analysed.luma, corner()); }

  /// Turns a cost of `RdModel`'s into bits.
  VPIPE_DEVICE BitsQ4 in_bits(int cost) const {
    const std::uint64_t bits = std::uint64_t{static_cast<std::uint32_t>(cost)} * scale_ >> 24;
    return bits < kMostStripCost ? static_cast<int>(bits) : kMostStripCost;
  }

  /// Warp-wide. The costs of this lane's cell.
  VPIPE_DEVICE CostTable::Cost price(Motion motion) const {
    const Strip own = source();
    const Strip predicted = predict_words<false>(job_, 0, corner(), motion);
    int uncoded = squared_error_cost(own, predicted);
    int coded = model_.coded_cost(half(own, 0), half(predicted, 0)) +
                model_.coded_cost(half(own, 1), half(predicted, 1));
    if (job_.effort.chroma) {
      const int plane = 1 + lane() % 2;
      const Point at{cell_.x >> 1, cell_.y >> 1};
      const Block chroma = load_rows<4>(job_.analysed.plane(plane), at);
      const Block other = predict_words<true>(job_, plane, at, motion);
      uncoded += squared_error_cost(chroma, other) * job_.knob[1] >> 4;
      coded += model_.coded_cost(chroma, other) * job_.knob[1] >> 4;
    }
    const auto in_cell = [&](int cost) {
      return static_cast<std::uint16_t>(minimum(simt::group_sum<2>(in_bits(cost)), CostTable::kMostCost));
    };
    return {in_cell(uncoded), in_cell(coded)};
  }

 private:
  static constexpr int kMostStripCost = 1 << 21;

  static VPIPE_DEVICE Block half(const Strip& strip, int index) {
    return {{strip.rows[4 * index], strip.rows[4 * index + 1], strip.rows[4 * index + 2],
             strip.rows[4 * index + 3]}};
  }

  const PictureJob& job_;
  bool inside_;
  Point cell_;
  CostModel model_;
  std::uint32_t scale_;
};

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
VPIPE_DEVICE int add_entry(CostTable& table, const StripPricer& pricer, Motion motion) {
  const CostTable::Cost cost = pricer.price(motion);
  const int entry = claim_entry(table, motion);
  if (lane() % 2 == 0) table.costs[lane_cell()][entry] = cost;
  simt::sync_warp();
  return entry;
}

/// The least cost that any entry has in a cell.
VPIPE_DEVICE BitsQ4 least_cost(const CostTable& table, int cell) {
  int least = CostTable::kMostCost;
#pragma unroll 4
  for (int i = 0; i < table.count; ++i) least = minimum(least, table.costs[cell][i].coded);
  return least;
}

/// Warp-wide.
VPIPE_DEVICE void copy_table(const CostTable& from, CostTable& to) {
#pragma unroll
  for (int i = lane(); i < int{sizeof(CostTable) / sizeof(Words4)}; i += 32)
    reinterpret_cast<Words4*>(&to)[i] = reinterpret_cast<const Words4*>(&from)[i];
}

}  // namespace vpipe::gpu::hevc
