#pragma once
// The mode decision's view of a block's neighbours. gpu/hevc/motion/candidates.cuh has one thread follow the
// standard. Here a lane takes each neighbour, which is several times quicker for one block. The merge list is
// the same, and the predictors are close enough to price a vector.

#include "gpu/hevc/motion/candidates.cuh"

namespace vpipe::gpu::hevc {

/// The motion in and round a CTU. It lies in shared memory, and its positions are in cells from the CTU's
/// corner.
struct CtuField {
  Motion cells[10][10];    ///< They start one row and one column before the CTU.
  Motion temporals[5][5];  ///< The temporal candidates, by macroblock.
  Motion merges[kMergeCandidates];
  int scales_q8[4][4];  ///< From one reference to another, each by twice its list plus its index.

  VPIPE_DEVICE Motion& at(int x, int y) { return cells[y + 1][x + 1]; }

  /// Warp-wide. Sets all but the motion round the CTU.
  VPIPE_DEVICE void open(const PictureJob& job, Point corner) {
    for (int i = lane(); i < 100; i += 32) cells[i / 10][i % 10] = Motion::none();
    if (lane() < 16) {
      const int from = job.distances[lane() / 8][lane() / 4 % 2];
      scales_q8[lane() / 4][lane() % 4] =
          from == 0 ? 0 : clamp(256 * job.distances[lane() / 2 % 2][lane() % 2] / from, -4096, 4095);
    }
    if (lane() < 25) {
      const Point at{corner.x + lane() % 5 * 16, corner.y + lane() / 5 * 16};
      const auto vector = [&](int list) {
        const bool exists = lane() < 20 && job.grid.contains(at) && job.list_sizes[list] != 0;
        return exists ? collocated_vector(job, at, list, 0).vector() : MotionVector::none();
      };
      temporals[lane() / 5][lane() % 5] = {{vector(0), vector(1)}};
    }
    simt::sync_warp();
  }
};

/// Every call is warp-wide.
class Neighbours {
 public:
  /// `block` counts from the CTU's corner.
  VPIPE_DEVICE Neighbours(CtuField& field, const PredictionBlock& block)
      : field_(field), own_(load(field, block)) {
    // The second block of a coding unit never takes the first one's motion.
    merges_ = !(block.part == 1 && lane() == (block.partition == Partition::columns ? kA1 : kB1));
  }

  /// 8.5.3.2.2: fills `CtuField::merges`, and returns how many come from the neighbours in space and time.
  /// `references` is how many each list has.
  VPIPE_DEVICE int list_merges(bool b_slice, int references) const {
    const Motion own = select(merges_, own_, Motion::none());
    const Motion a1 = shuffle(own, kA1);
    const Motion b1 = shuffle(own, kB1);
    const bool repeats = ((lane() == kB1 || lane() == kA0 || lane() == kB2) && own == a1) ||
                         ((lane() == kB0 || lane() == kB2) && own == b1);
    std::uint32_t listed = simt::ballot(lane() <= kTemporal && own.exists() && !repeats);
    if ((listed & 15) == 15) listed &= ~(1U << kB2);
    const int originals = append(own, listed, 0);
    int count = originals;
    if (b_slice && originals > 1 && originals < kMergeCandidates) {
      const Motion both = combined(field_.merges, lane() % 12);
      const bool differs = both.lists[0].x() != both.lists[1].x() || both.lists[0].y() != both.lists[1].y() ||
                           field_.scales_q8[id(both, 0)][id(both, 1)] != 256;
      count =
          append(both, simt::ballot(lane() < originals * (originals - 1) && both.is_bi() && differs), count);
    }
    const MotionVector zero = MotionVector::of(0, 0, lane() < references ? lane() : 0);
    if (count < kMergeCandidates) append({{zero, b_slice ? zero : MotionVector::none()}}, 31, count);
    return originals;
  }

  /// The bits of each lane's own vectors, from the nearer of a predictor at the left and one above.
  VPIPE_DEVICE BitsQ4 vector_bits(Motion motion) const {
    const std::uint32_t exist = simt::ballot(own_.exists());
    const auto first_of = [&](int a, int b, int c) {
      return shuffle(own_, (exist >> a & 1) != 0   ? a
                           : (exist >> b & 1) != 0 ? b
                           : (exist >> c & 1) != 0 ? c
                                                   : kTemporal);
    };
    const Motion left = first_of(kA0, kA1, kA1);
    const Motion above = first_of(kB0, kB1, kB2);
    BitsQ4 bits = 0;
#pragma unroll
    for (int list = 0; list < 2; ++list) {
      const auto from = [&](Motion other) {
        const int own = other.lists[list].used() ? list : 1 - list;
        const int scale = other.exists() ? field_.scales_q8[id(other, own)][id(motion, list)] : 0;
        return difference_bits(motion.lists[list], (other.in(own).x() * scale + 128) >> 8,
                               (other.in(own).y() * scale + 128) >> 8);
      };
      bits += motion.lists[list].used() ? minimum(from(left), from(above)) : 0;
    }
    return bits;
  }

 private:
  /// The lanes, in the order of the merge list.
  enum Place : int { kA1, kB1, kB0, kA0, kB2, kTemporal };

  static constexpr int id(Motion motion, int list) {
    return 2 * list + motion.in(list).reference();
  }

  static VPIPE_DEVICE Motion load(CtuField& field, const PredictionBlock& block) {
    const int x = block.corner().x >> 3;
    const int y = block.corner().y >> 3;
    const int width = block.width() >> 3;
    const int height = block.height() >> 3;
    const int column = x + (lane() == kB1 ? width - 1 : lane() == kB0 ? width : -1);
    const int row = y + (lane() == kA1 ? height - 1 : lane() == kA0 ? height : -1);
    const int end = z_order(block.unit.x >> 3, block.unit.y >> 3) + parts_in(block.log2_size, kLog2MinCu);
    const Motion spatial =
        select(column < 0 || row < 0 || z_order(column, row) < end, field.at(column, row), Motion::none());
    const Motion beyond = field.temporals[(y + height) / 2][(x + width) / 2];
    const Motion temporal =
        select(beyond.exists(), beyond, field.temporals[(2 * y + height) / 4][(2 * x + width) / 4]);
    return select(lane() < kTemporal, spatial, temporal);
  }

  /// Adds the motion of the lanes in `listed` to the `count` that the list has, and returns its new length.
  VPIPE_DEVICE int append(Motion motion, std::uint32_t listed, int count) const {
    const int place = count + simt::population(listed & ((1U << lane()) - 1));
    simt::sync_warp();
    if ((listed >> lane() & 1) != 0 && place < kMergeCandidates) field_.merges[place] = motion;
    simt::sync_warp();
    return count + simt::population(listed);
  }

  CtuField& field_;
  Motion own_;
  bool merges_;
};

}  // namespace vpipe::gpu::hevc
