#pragma once
// What the stages hand each other about a picture's blocks.

#include "gpu/hevc/common/blocks.hpp"
#include "src/lookahead/motion_vector.hpp"

namespace vpipe::gpu::hevc {

/// A prediction block's vector in each list. An intra block has none.
struct alignas(8) Motion {
  MotionVector lists[2];

  static constexpr Motion none() { return {{MotionVector::none(), MotionVector::none()}}; }
  [[nodiscard]] constexpr bool exists() const { return lists[0].used() || lists[1].used(); }
  [[nodiscard]] constexpr bool is_bi() const { return lists[0].used() && lists[1].used(); }

  /// Unlike an index that is not a constant, this leaves the record in registers.
  [[nodiscard]] constexpr MotionVector in(int list) const {
    return {list == 0 ? lists[0].halves : lists[1].halves};
  }

  constexpr bool operator==(const Motion& other) const {
    return lists[0] == other.lists[0] && lists[1] == other.lists[1];
  }
  constexpr bool operator!=(const Motion& other) const { return !(*this == other); }
};

/// 2Nx2N, 2NxN and Nx2N.
enum class Partition : std::uint8_t { whole, rows, columns };

/// The inter coding unit that the mode decision gave a cell.
struct alignas(4) Shape {
  std::uint8_t log2_size;
  Partition partition;
  std::uint8_t bits;  ///< An estimate for all of the unit but its residual.
  bool may_skip;
};

/// How a cell is coded.
struct alignas(16) Cell {
  Motion motion;
  std::uint8_t log2_size;  ///< Its coding unit's.
  Partition partition;
  std::uint8_t log2_transform;  ///< An intra cell with transforms of 4x4 has four prediction blocks.
  std::uint8_t chroma_choice;   ///< intra_chroma_pred_mode
  std::uint8_t modes[4];        ///< IntraPredModeY of each block.

  // Only the first cell of an inter prediction block has these.
  std::int16_t differences[2][2];  ///< MvdL0 and MvdL1.
  std::uint8_t predictors[2];      ///< mvp_l0_flag and mvp_l1_flag.
  std::int8_t merge_index;         ///< -1 if it is not merged.
  bool skipped;

  [[nodiscard]] constexpr bool intra() const { return !motion.exists(); }
};
static_assert(sizeof(Cell) == 32);

/// The levels of a 4x4 group of coefficients, in the order of its scan. A transform block's groups take the
/// places of its 4x4 blocks in its quadrant, in the order of their scan.
struct alignas(16) Group {
  std::int16_t values[16];
};

struct alignas(8) Quadrant {
  /// A bit for each group that has a level. The others' levels are not set.
  std::uint32_t coded[kQuadrantBlocks / 32];
  std::uint32_t intra_cells;  ///< A bit for each.

  std::uint8_t qp;             ///< The one that its levels are quantised with.
  std::uint8_t predicted_qp;   ///< qPY_PRED
  std::uint8_t first_with_qp;  ///< The cells before this one have the predicted QP.

  [[nodiscard]] constexpr bool has_levels() const { return (coded[0] | coded[1] | coded[2]) != 0; }
  [[nodiscard]] constexpr int qp_of(int cell) const { return cell < first_with_qp ? predicted_qp : qp; }

  /// The bits of `coded` for one plane of the square that holds `at`. Chroma has no square under a cell.
  [[nodiscard]] constexpr std::uint64_t groups(int plane, Point at, int log2_size) const {
    const int count = plane == 0 ? parts_in(log2_size, 2) : parts_in(maximum(log2_size, 3), 3);
    const std::uint64_t all =
        plane == 0 ? coded[0] | std::uint64_t{coded[1]} << 32 : coded[2] >> 16 * (plane - 1);
    return all >> ((plane == 0 ? at.block() : at.cell()) & -count) & bit_run(0, count);
  }
};
static_assert(sizeof(Quadrant) == 24);

/// The RD costs of some motions in each cell of a quadrant, in sixteenths of a bit. Any block's cost is the
/// sum of its cells'.
struct alignas(16) CostTable {
  static constexpr int kEntries = 32;
  static constexpr int kMostCost = 0xffff;

  struct alignas(4) Cost {
    std::uint16_t uncoded;  ///< With no residual.
    std::uint16_t coded;    ///< With the coefficients that pay.
  };

  /// The least that a square's residual costs with the search's entries, in each way of dividing it.
  struct alignas(16) Outlook {
    BitsQ4 partitions[3];  ///< By `Partition`.
    BitsQ4 divided;        ///< This counts the least bits of its coding units too.
  };

  Outlook outlooks[5];  ///< Those of the macroblocks, and then the quadrant's.
  Motion best;          ///< The search's for the whole quadrant.
  Motion motions[kEntries];
  Cost costs[kQuadrantCells][kEntries + 1];  // The last staggers the banks.
  int count;
  int searched;  ///< The entries that the search made. Later ones take turns in the other places.
  int turn;
};
static_assert(sizeof(CostTable) == 2480);

/// The intra modes that are worth trying for a block, the likeliest first.
struct alignas(4) Shortlist {
  std::uint8_t modes[4];
};

/// The sample adaptive offset (SAO) of one plane of a CTU.
struct alignas(8) Offsets {
  enum Type : std::uint8_t { off, band, edge };

  Type type;
  std::uint8_t place;  ///< sao_band_position or SaoEoClass.
  std::int8_t values[4];
  std::uint8_t unused[2];  ///< They are 0, so that two records can be compared as words.

  [[nodiscard]] constexpr int value(int category) const { return values[category]; }
};

/// What SAO's choice knows of one plane of a CTU. A tally packs a sum of errors above a count of samples.
struct OffsetTallies {
  static constexpr int kCountBits = 13;
  static constexpr int kEdgeKinds = 16;
  static constexpr int kKinds = kEdgeKinds + 32;

  int tallies[kKinds];  ///< Four categories for each edge class, and then the bands.
  int cost;             ///< What the CTU's own offsets change its RD cost by.
  int error_price;
};

}  // namespace vpipe::gpu::hevc
