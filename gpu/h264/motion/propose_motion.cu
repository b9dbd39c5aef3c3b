// The quick search of a B picture. Every macroblock refines the look-ahead's vectors by itself, and at most
// one shape of halves and its quadrants. `choose_proposals` then weighs them against what the neighbours
// offer.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/patch_matcher.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// The search of one shape. Each lane has its partition's vector in its list. Every call is warp-wide.
class PatchSearch {
 public:
  VPIPE_DEVICE PatchSearch(const PictureJob& job, const PatchMatcher& matcher, Shape shape,
                           MotionVector predicted, MotionVector start)
      : job_(job),
        matcher_(matcher),
        shape_(shape),
        predicted_(predicted),
        vector_(start),
        prediction_(matcher.predict(start)) {
    compare_lists();
  }

  /// Tries `guess`, and then goes downhill by squared error, with two tries along each axis in turn. In a
  /// bi-prediction both lists try at once, but only the one that gains more moves.
  VPIPE_DEVICE void descend(MotionVector guess) {
    const Effort& effort = job_.effort;
    int cost = mixes_ ? bi_cost_ : single_cost_;
    bool moved = false;
#pragma unroll 1
    for (int i = -1; i < 2 * (effort.half_pel_steps + effort.quarter_pel_steps); ++i) {
      const int distance = (i < 2 * effort.half_pel_steps ? 2 : 1) * (i % 2 == 0 || moved ? 1 : -1);
      const MotionVector tried =
          i < 0 ? guess
                : legal_vector(vector_.x() + ((i & 2) == 0 ? distance : 0),
                               vector_.y() + ((i & 2) == 0 ? 0 : distance), 0, job_.max_vertical_mv);
      const Patch trial = matcher_.predict(tried);
      const Patch other = in_other_list(prediction_);
      const BitsQ2 other_bits_q2 = in_other_list(bits_q2(vector_)) + kBiBits;
      const int own = error(matcher_.mixed(trial, select(mixes_, other, trial))) +
                      matcher_.price(bits_q2(tried) + (mixes_ ? other_bits_q2 : 0));
      const int rival = in_other_list(own);
      moved = own < cost && (!mixes_ || own < rival + 1 - lane_list());
      cost = minimum(cost, mixes_ ? minimum(own, rival) : own);
      if (moved) vector_ = tried;
      prediction_ = select(moved, trial, prediction_);
    }
    compare_lists();
  }

  VPIPE_DEVICE MotionVector vector() const {
    return vector_;
  }
  VPIPE_DEVICE bool is_used() const {
    return used_;
  }
  /// The partition's squared error and vectors, in its best lists.
  VPIPE_DEVICE int least_cost() const {
    return least_cost_;
  }
  VPIPE_DEVICE int single_error() const {
    return single_error_;
  }
  VPIPE_DEVICE int bi_error() const {
    return bi_error_;
  }
  VPIPE_DEVICE PatchMatcher::Score score() const {
    return matcher_.score(prediction_, used_);
  }

 private:
  VPIPE_DEVICE BitsQ2 bits_q2(MotionVector vector) const {
    return vector_bits_q2(vector, predicted_);
  }
  VPIPE_DEVICE int error(const Patch& patch) const {
    return partition_sum(matcher_.error(patch), shape_);
  }

  VPIPE_DEVICE void compare_lists() {
    const BitsQ2 own_bits_q2 = bits_q2(vector_);
    single_error_ = error(prediction_);
    bi_error_ = error(matcher_.mixed(prediction_, in_other_list(prediction_)));
    single_cost_ = single_error_ + matcher_.price(own_bits_q2);
    bi_cost_ = bi_error_ + matcher_.price(own_bits_q2 + in_other_list(own_bits_q2) + kBiBits);
    const int rival = in_other_list(single_cost_);
    least_cost_ = minimum(bi_cost_, minimum(single_cost_, rival));
    mixes_ = bi_cost_ == least_cost_;
    used_ = mixes_ || single_cost_ < rival + 1 - lane_list();
  }

  const PictureJob& job_;
  const PatchMatcher& matcher_;
  Shape shape_;
  MotionVector predicted_;
  MotionVector vector_;
  Patch prediction_;
  int single_error_ = 0;
  int bi_error_ = 0;
  int single_cost_ = 0;
  int bi_cost_ = 0;
  int least_cost_ = 0;
  bool mixes_ = false;
  bool used_ = false;
};

/// The look-ahead's vectors round a macroblock, in this lane's list.
class Leads {
 public:
  VPIPE_DEVICE Leads(const PictureJob& job, const MbPosition& pos)
      : job_(job), pos_(pos), own_(simt::global(job.look_ahead_blocks) + pos.index) {}

  VPIPE_DEVICE MotionVector whole() const { return legal(own_->whole[lane_list()]); }
  VPIPE_DEVICE MotionVector quadrant(int i) const { return legal(own_->quadrants[lane_list()][i]); }

  /// About what the macroblock's vector will be predicted as.
  VPIPE_DEVICE MotionVector predicted() const {
    return legal(Predictors{beside(-1, 0), beside(0, -1), beside(1, -1)}.median(0));
  }

  /// Quadrants that agree on a vector other than the whole's hold the block search's. Failing that, the guess
  /// leans to the later neighbours, since the sweep tries what the earlier ones offer.
  VPIPE_DEVICE MotionVector second_guess() const {
    if (quadrant(0) == quadrant(3) && quadrant(0) != whole()) return quadrant(0);
    return legal(Predictors{beside(1, 0), beside(0, 1), beside(0, 0)}.median(0));
  }

  /// Warp-wide. The partitions that the quadrants' vectors suggest, in the lists that are `used`.
  VPIPE_DEVICE Shape shape(bool used) const {
    const MotionVector own = own_->quadrants[lane_list()][patch_quadrant()];
    const MotionVector other = shuffle(own, lane() ^ (lane() % 2 == 0 ? 2 : 4));
    const int distance = used ? absolute(own.x() - other.x()) + absolute(own.y() - other.y()) : 0;
    const int spread = simt::group_sum<2 * kPatches, 2>(distance) / 2;
    const int across = simt::shuffle(spread, lane() & ~1);
    const int down = simt::shuffle(spread, lane() | 1);
    if (maximum(across, down) < kLeastSplitSpread) return Shape::p16x16;
    return across < down ? Shape::p16x8 : Shape::p8x16;
  }

 private:
  /// Outside the picture, it is the macroblock's own.
  VPIPE_DEVICE MotionVector beside(int dx, int dy) const {
    const int x = pos_.x + dx;
    const int y = pos_.y + dy;
    const bool inside = x >= 0 && x < job_.size.mb_width && y >= 0 && y < job_.size.mb_height;
    return own_[inside ? dy * job_.size.mb_width + dx : 0].whole[lane_list()];
  }

  VPIPE_DEVICE MotionVector legal(MotionVector vector) const {
    return legal_vector(vector.x(), vector.y(), 0, job_.max_vertical_mv);
  }

  const PictureJob& job_;
  const MbPosition& pos_;
  const LookAheadBlock* own_;
};

struct ProposeMotion {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 6;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) {
    return job.effort.quick ? divide_up(2 * kPatches * job.size.macroblocks(), kThreads) : 0;
  }

  static VPIPE_DEVICE void propose_quadrants(const PictureJob& job, const PatchMatcher& matcher,
                                             const Leads& leads, MotionVector predicted, MotionVector whole,
                                             Proposal* out) {
    PatchSearch search(job, matcher, Shape::p8x8, predicted, leads.quadrant(patch_quadrant()));
    search.descend(whole);
    const int cost = PatchMatcher::quadrant_cost(search.score());
    if (out == nullptr || lane() % 2 != 0) return;
    out->quadrants[lane_list()][patch_quadrant()] = search.is_used() ? search.vector() : MotionVector::none();
    if (lane_list() == 0) out->quadrant_costs[patch_quadrant()] = cost;
  }

  /// Returns the shape that is worth a search of its own.
  static VPIPE_DEVICE Shape propose_whole(const PictureJob& job, const PatchMatcher& matcher,
                                          const Leads& leads, MotionVector predicted, Proposal* out) {
    PatchSearch search(job, matcher, Shape::p16x16, predicted, leads.whole());
    if (any(search.least_cost() >= matcher.price(job.effort.search_floor)))
      search.descend(leads.second_guess());
    const PatchMatcher::Score score = search.score();
    if (out != nullptr && lane() % kPatches == 0) {
      out->whole[lane_list()] = search.vector();
      out->single_costs[lane_list()] = cost_beside(score, search.single_error());
      if (lane_list() == 0) out->bi_cost = cost_beside(score, search.bi_error());
    }
    const BitsQ2 floor_q2 = job.effort.quadrant_floor;
    const bool has_quadrants = floor_q2 != 0 && score.cost >= matcher.price(floor_q2);
    if (out != nullptr && lane() % 16 == 0) out->has_quadrants = has_quadrants;
    if (any(has_quadrants)) propose_quadrants(job, matcher, leads, predicted, search.vector(), out);
    const bool splits = score.cost >= matcher.price(job.effort.split_floor);
    if (!any(splits)) return Shape::p16x16;
    const Shape shape = leads.shape(search.is_used());
    return splits ? shape : Shape::p16x16;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = (block * kThreads + simt::thread()) / (2 * kPatches);
    // A half that is past the last macroblock repeats it, since the calls are warp-wide.
    const MbPosition pos = MbPosition::at(minimum(index, job.size.macroblocks() - 1), job.size);
    Proposal* const out = index == pos.index ? search_records<Proposal>(job) + index : nullptr;
    const PatchPicture picture(job);
    const PatchMatcher matcher(picture, pos, CostModel(qp_at(job, pos.index), bit_price(job, pos.index)));
    const Leads leads(job, pos);
    const MotionVector predicted = leads.predicted();
    const Shape shape = propose_whole(job, matcher, leads, predicted, out);
    if (out != nullptr && lane() % 2 == 0)
      simt::global(job.fields[1])[index].motion.lists[lane_list()][patch_quadrant()] =
          MotionVector::pending();
    if (out != nullptr && lane() % 16 == 0) out->shape = shape;
    if (block == 0 && simt::thread() == 0) reset_rows(job);
    if (!any(shape != Shape::p16x16)) return;

    const int first = half_start(shape);
    PatchSearch search(job, matcher, shape, predicted, leads.quadrant(first));
    search.descend(leads.quadrant(first + (shape == Shape::p16x8 ? 1 : 2)));
    const int cost = search.score().cost;
    if (out != nullptr && lane() % kPatches == 2 * first)
      out->halves[lane_list()][minimum(first, 1)] = search.is_used() ? search.vector() : MotionVector::none();
    if (out != nullptr && lane() % 16 == 0) out->split_cost = cost;
  }
};

}  // namespace

void propose_motion(const Pictures& pictures) {
  launch(ProposeMotion{}, &StageTimes::decide_us, pictures);
}

}  // namespace vpipe::gpu::h264
