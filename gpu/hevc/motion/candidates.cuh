#pragma once
// The merge candidates and the vector predictors of a prediction block (8.5.3.2).

#include "gpu/hevc/common/picture_job.hpp"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu::hevc {

/// No vector that is chosen is longer than this in either direction, in quarter samples.
inline constexpr int kLongestVector = 4000;

struct PredictionBlock {
  Point unit;  ///< Its coding unit's corner.
  int log2_size;
  Partition partition;
  int part;

  [[nodiscard]] constexpr int width() const {
    return 1 << log2_size >> (partition == Partition::columns ? 1 : 0);
  }
  [[nodiscard]] constexpr int height() const {
    return 1 << log2_size >> (partition == Partition::rows ? 1 : 0);
  }

  [[nodiscard]] constexpr Point corner() const {
    return {unit.x + (partition == Partition::columns ? part * width() : 0),
            unit.y + (partition == Partition::rows ? part * height() : 0)};
  }

  /// The block of a coding unit that holds `at`.
  static constexpr PredictionBlock holding(Point at, int log2_size, Partition partition) {
    const int along = partition == Partition::rows ? at.y : partition == Partition::columns ? at.x : 0;
    return {at.corner(log2_size), log2_size, partition, along >> (log2_size - 1) & 1};
  }
};

/// A scaled vector can be too long for a `MotionVector`.
struct Predictor {
  int x;
  int y;
  bool exists;

  /// `vector` spans `from` frames, and the result `to`.
  static constexpr Predictor scaled(MotionVector vector, int from, int to) {
    if (from == to) return {vector.x(), vector.y(), true};
    const int td = clamp(from, -128, 127);
    const int factor =
        clamp((clamp(to, -128, 127) * ((16384 + absolute(td) / 2) / td) + 32) >> 6, -4096, 4095);
    const auto scale = [&](int value) {
      return clamp((factor * value + 127 + (factor * value < 0 ? 1 : 0)) >> 8, INT16_MIN, INT16_MAX);
    };
    return {scale(vector.x()), scale(vector.y()), true};
  }

  [[nodiscard]] constexpr Predictor or_else(const Predictor& other) const {
    return {exists ? x : other.x, exists ? y : other.y, exists || other.exists};
  }

  /// One that is too long comes out as a vector that equals none that is chosen.
  [[nodiscard]] constexpr MotionVector vector(int reference = 0) const {
    if (!exists) return MotionVector::none();
    constexpr int kTooLong = kLongestVector + 1;
    return MotionVector::of(clamp(x, -kTooLong, kTooLong), clamp(y, -kTooLong, kTooLong), reference);
  }
};

constexpr bool may_be_chosen(MotionVector vector) {
  return !vector.used() || maximum(absolute(vector.x()), absolute(vector.y())) <= kLongestVector;
}

constexpr bool may_be_chosen(Motion motion) {
  return motion.exists() && may_be_chosen(motion.lists[0]) && may_be_chosen(motion.lists[1]);
}

/// 8.5.3.2.9. The collocated picture is the nearest later reference, if there is one.
VPIPE_DEVICE Predictor collocated_vector(const PictureJob& job, Point at, int list, int index) {
  const bool b = job.type == PictureType::b;
  const Collocated own = simt::global(job.reference(b ? 1 : 0, 0).collocated())[job.grid.macroblock_at(at)];
  if (!own.motion.exists()) return {};
  const int from = own.motion.is_bi() ? (b ? 0 : list) : own.motion.lists[0].used() ? 0 : 1;
  return Predictor::scaled(own.motion.in(from), from == 0 ? own.distances[0] : own.distances[1],
                           job.distances[list][index]);
}

/// 8.5.3.2.8
VPIPE_DEVICE Predictor temporal_predictor(const PictureJob& job, const PredictionBlock& block, int list,
                                          int index) {
  const Point corner = block.corner();
  const Point beyond{corner.x + block.width(), corner.y + block.height()};
  const bool has_beyond = job.grid.contains(beyond) && beyond.y >> kLog2Ctu == corner.y >> kLog2Ctu;
  Predictor found{};
#pragma unroll 1
  for (int turn = has_beyond ? 0 : 1; turn < 2 && !found.exists; ++turn)
    found = collocated_vector(
        job, {beyond.x - turn * block.width() / 2, beyond.y - turn * block.height() / 2}, list, index);
  return found;
}

/// Table 8-6: combined bi-predictive candidate `index`, from the first four of a merge list.
constexpr Motion combined(const Motion* list, int index) {
  return {{list[0x323130212010 >> 4 * index & 3].lists[0], list[0x231303120201 >> 4 * index & 3].lists[1]}};
}

/// It reads the picture's cells, so all of them must have their motion.
class Candidates {
 public:
  VPIPE_DEVICE Candidates(const PictureJob& job, const PredictionBlock& block)
      : job_(job),
        block_(block),
        a0_(neighbour(-1, block.height())),
        a1_(neighbour(-1, block.height() - 1)),
        b0_(neighbour(block.width(), -1)),
        b1_(neighbour(block.width() - 1, -1)),
        b2_(neighbour(-1, -1)) {}

  /// 8.5.3.2.2
  VPIPE_DEVICE void merge_list(Motion (&list)[kMergeCandidates]) const {
    int count = 0;
    const auto add = [&](Motion motion, bool wanted) {
#pragma unroll
      for (int i = 0; i < kMergeCandidates; ++i) list[i] = select(wanted && i == count, motion, list[i]);
      count += wanted ? 1 : 0;
    };
    // The second block of a coding unit never takes the first one's motion.
    const Motion a1 = select(block_.part == 1 && block_.partition == Partition::columns, Motion::none(), a1_);
    const Motion b1 = select(block_.part == 1 && block_.partition == Partition::rows, Motion::none(), b1_);
    add(a1, a1.exists());
    add(b1, b1.exists() && b1 != a1);
    add(b0_, b0_.exists() && b0_ != b1);
    add(a0_, a0_.exists() && a0_ != a1);
    add(b2_, b2_.exists() && b2_ != a1 && b2_ != b1 && count < 4);
    const Motion temporal{{this->temporal(0, 0).vector(),
                           job_.is_b_slice() ? this->temporal(1, 0).vector() : MotionVector::none()}};
    add(temporal, temporal.exists());

    const int originals = count;
#pragma unroll
    for (int i = 0; i < 12; ++i) {  // 8.5.3.2.4
      if (!job_.is_b_slice() || i >= originals * (originals - 1) || count >= kMergeCandidates) break;
      const Motion both = combined(list, i);
      add(both, both.is_bi() && !is_one_prediction(both));
    }
    const int references =
        job_.is_b_slice() ? minimum(job_.list_sizes[0], job_.list_sizes[1]) : job_.list_sizes[0];
#pragma unroll 1
    for (int zeros = 0; count < kMergeCandidates; ++zeros) {  // 8.5.3.2.5
      const MotionVector zero = MotionVector::of(0, 0, zeros < references ? zeros : 0);
      add({{zero, job_.is_b_slice() ? zero : MotionVector::none()}}, true);
    }
  }

  /// 8.5.3.2.6 and 8.5.3.2.7: mvpListLX for one reference.
  VPIPE_DEVICE void predictors(int list, int index, Predictor (&out)[2]) const {
    const int distance = job_.distances[list][index];
    const auto same = [&](Motion other) {
      return unscaled(other, list, distance).or_else(unscaled(other, 1 - list, distance));
    };
    const bool has_left = a0_.exists() || a1_.exists();
    const Predictor above = same(b0_).or_else(same(b1_)).or_else(same(b2_));
    Predictor a = has_left ? same(a0_).or_else(same(a1_)) : above;
    Predictor b = above;
    if (!has_left || !a.exists) {
      const Motion other = has_left ? select(a0_.exists(), a0_, a1_)
                                    : select(b0_.exists(), b0_, select(b1_.exists(), b1_, b2_));
      const int from = other.in(list).used() ? list : 1 - list;
      const Predictor scaled = other.exists()
                                   ? Predictor::scaled(other.in(from), distance_of(other, from), distance)
                                   : Predictor{};
      a = has_left ? scaled : a;
      b = has_left ? b : scaled;
    }
    if (!a.exists || (a.x == b.x && a.y == b.y)) {
      a = a.or_else(b);
      b = {};
    }
    if (!b.exists) b = temporal(list, index);
    out[0] = a.or_else(b);
    out[1] = a.exists ? b : Predictor{};
  }

 private:
  /// 6.4.2. A neighbour inside the coding unit is its first block.
  VPIPE_DEVICE Motion neighbour(int x, int y) const {
    const Point at{block_.corner().x + x, block_.corner().y + y};
    const bool is_available = job_.grid.contains(at) && !block_.unit.precedes(at.corner(block_.log2_size));
    return is_available ? job_.cell(at).motion : Motion::none();
  }

  VPIPE_DEVICE int distance_of(Motion motion, int list) const {
    return job_.distances[list][motion.in(list).reference()];
  }

  VPIPE_DEVICE bool is_one_prediction(Motion both) const {
    return distance_of(both, 0) == distance_of(both, 1) && both.lists[0].x() == both.lists[1].x() &&
           both.lists[0].y() == both.lists[1].y();
  }

  VPIPE_DEVICE Predictor unscaled(Motion other, int list, int distance) const {
    const MotionVector vector = other.in(list);
    return vector.used() && distance_of(other, list) == distance ? Predictor{vector.x(), vector.y(), true}
                                                                 : Predictor{};
  }

  VPIPE_DEVICE Predictor temporal(int list, int index) const {
    return temporal_predictor(job_, block_, list, index);
  }

  const PictureJob& job_;
  PredictionBlock block_;
  Motion a0_;
  Motion a1_;
  Motion b0_;
  Motion b1_;
  Motion b2_;
};

/// What a vector's difference from a predictor is taken to cost.
VPIPE_DEVICE BitsQ4 difference_bits(MotionVector vector, int x, int y) {
  const auto bits = [](int value) { return value == 0 ? 13 : 52 + 32 * highest_bit(absolute(value)); };
  return bits(vector.x() - x) + bits(vector.y() - y);
}

}  // namespace vpipe::gpu::hevc
