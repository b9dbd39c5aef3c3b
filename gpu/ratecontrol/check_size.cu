// The size check accepts a coded picture, or says how its next attempt is to differ. An accepted anchor also
// gives each of its B pictures an allowance, so that they can be coded side by side.

#include "gpu/ratecontrol/planner.cuh"
#include "gpu/ratecontrol/qp_split.cuh"
#include "gpu/ratecontrol/retry.cuh"
#include "gpu/runtime/kernel.cuh"
#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {
namespace {

/// One thread runs this, on copies in shared memory. `stream` is valid only if the picture is an anchor.
class SizeCheck {
 public:
  VPIPE_DEVICE SizeCheck(const RateJob& job, PictureRate& picture, StreamRate& stream)
      : job_(job),
        target_(job.target),
        picture_(picture),
        stream_(stream),
        model_(job, stream_),
        tracker_(job, stream_) {}

  /// Records the size of the attempt that has just been coded.
  VPIPE_DEVICE void record() {
    picture_.bits = packet_bits();
    if (picture_.skips_rest) return;
    const QpSplit& split = picture_.split;
    const Trial before = picture_.last;
    picture_.last = {picture_.shift + static_cast<int>(Bits{split.shift - picture_.shift} * split.length /
                                                       target_.macroblocks),
                     picture_.bits};
    if (job_.key()) model_.learn_key(picture_, before);
    if (split.length > 0) return;
    if (picture_.bits > picture_.max_bits) picture_.earlier_too_large = picture_.too_large;
    (picture_.bits > picture_.max_bits ? picture_.too_large : picture_.fitting) = picture_.last;
  }

  /// Accepts the picture or sets up its next attempt. Returns the bits that the attempt's `QpSplit` may add,
  /// or 0 if it has none. `new_shift` is what `replan_key` gave a key picture.
  VPIPE_DEVICE int decide(QpQ8 new_shift) {
    const RetryPlanner planner(job_, model_, picture_, job_.anchor ? stream_.refined_qp : 0, new_shift);
    if (planner.accepts()) {
      accept(picture_.bits);
      return 0;
    }
    const Retry retry = planner.next();
    job_.report->next = picture_.attempt = retry.attempt;
    picture_.shift = retry.shift;
    picture_.searches = retry.searches;
    picture_.skips_rest = retry.skips_rest;
    picture_.split = {split_start(), 0, picture_.too_large.shift};
    return retry.split_bits;
  }

 private:
  /// A skipped macroblock can wait for its turn, but a flat one in the refresh band has lost its content. So
  /// the band gets the bits first.
  VPIPE_DEVICE int split_start() const {
    if (picture_.skips_rest && job_.first_refreshed >= 0) return job_.first_refreshed;
    return job_.anchor ? stream_.next_split : 0;
  }

  VPIPE_DEVICE int packet_bits() const {
    return 8 * job_.prefix_bytes + *job_.sizes.bits + target_.delimiter_bits;
  }

  VPIPE_DEVICE void accept(int bits) {
    *job_.report = {kAccepted, picture_.skips_rest,
                    target_.bufsize != 0 && bits - target_.delimiter_bits > picture_.room};
    if (job_.anchor) {
      stream_.next_split = (stream_.next_split + maximum(picture_.split.length, 1)) % target_.macroblocks;
      model_.learn_anchor(picture_);
      stream_.shift = stream_.next_shift;
      stream_.was_still = job_.forecast.still;
      stream_.was_key = job_.key();
      stream_.was_cheap = bits <= job_.forecast.mini_gop.fill.budget / job_.forecast.mini_gop.pictures;
      tracker_.commit_mini_gop(picture_, plan_b_pictures());
    }
    picture_.attempt = kAccepted;
  }

  /// The B pictures' rise in QP if the anchor took far more than was expected, since they would too.
  VPIPE_DEVICE QpQ8 overshoot_rise() const {
    if (target_.bitrate == 0 || job_.forecast.still) return 0;
    const Bits expected = 2 * Bits{picture_.estimate} + job_.forecast.mini_gop.fill.budget / 2;
    return clamp(model_.rise_between(picture_.bits, expected), 0, 256 * 4);
  }

  /// Plans the B pictures, and returns the sum of their estimates. The VBV holds even if each takes all of
  /// its allowance.
  VPIPE_DEVICE Bits plan_b_pictures() const {
    const Forecast& forecast = job_.forecast;
    if (forecast.mini_gop.pictures == 1) return 0;
    const QpQ8 rise_room = maximum(target_.bounded_shift - stream_.shift, 0);
    // Bits that refine a B picture past its anchor are soon forgotten.
    const QpQ8 shift = maximum(stream_.shift + minimum(overshoot_rise(), rise_room), picture_.last.shift);
    const Bits all = larger(model_.raised(model_.unshifted_b_bits(forecast.mini_gop.b_complexity), shift), 1);
    VbvBuffer vbv{target_.bufsize, picture_.room - picture_.bits};
    const Bits available =
        vbv.fullness - forecast.reserve + forecast.mini_gop.fill.inflow - picture_.fill.inflow;
    // If the next mini-GOP is planned before their sizes are known, their whole allowances count as spent.
    // They then get less leeway.
    const Bits margin = forecast.settles_late
                            ? share_of(all + forecast.mini_gop.fill.inflow / 2, forecast.b_margin)
                            : all + picture_.leeway;
    const Bits granted = smaller(available, all + margin);
    Bits sum = 0;
    for (int i = 1; i < forecast.mini_gop.pictures; ++i) {
      PictureRate b{};
      b.fill = forecast.pictures[i].fill;
      b.complexity = forecast.pictures[i].complexity;
      b.is_b = true;
      b.deblocking = target_.bitrate != 0 ? Deblocking::on : Deblocking::implied;
      b.shift = shift;
      Bits estimate = all * b.complexity / forecast.mini_gop.b_complexity;
      b.allowance = INT32_MAX;
      if (target_.bufsize != 0) {
        vbv.fill(b.fill.inflow);
        const Bits spare = vbv.fullness + b.fill.inflow - vbv.size;
        const Bits wanted = larger(granted * b.complexity / forecast.mini_gop.b_complexity, spare);
        b.room = static_cast<int>(vbv.fullness);
        b.allowance = static_cast<int>(larger(
            smaller(smaller(wanted, b.room - forecast.reserve), forecast.largest_b), target_.skipped_bits));
        vbv.fullness -= b.allowance;
        // Under CBR, the picture may as well take the bits that would overflow the buffer.
        const Bits aim = smaller(larger(estimate, target_.cbr ? share_of(spare, kAimedBShare) : 0),
                                 share_of(b.allowance, kAimedBShare));
        const QpQ8 rise = maximum(model_.rise_between(estimate, aim), forecast.still ? 0 : -kMaxBFall);
        b.shift += rise;
        estimate = model_.raised(estimate, rise);
      }
      b.first_shift = b.shift;
      b.max_bits = b.allowance;
      b.finest_shift = b.shift;
      sum += b.estimate = static_cast<int>(smaller(estimate, INT32_MAX));
      (*job_.state)[forecast.first + i] = b;
    }
    return sum;
  }

  const RateJob& job_;
  const RateTarget& target_;
  PictureRate& picture_;
  StreamRate& stream_;
  SizeModel model_;
  RateTracker tracker_;
};

/// Warp-wide. Plans a key picture again, now that its size at one QP is known, and returns its shift.
VPIPE_DEVICE QpQ8 replan_key(const RateJob& job, const PictureRate& picture, Projection& projection) {
  const Shifts shifts = Planner(job, projection, picture.planned_qp).choose();
  if (lane() == 0) projection.stream.next_shift = shifts.mini_gop;
  return shifts.anchor;
}

struct CheckSize {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];
    PictureRate picture;
    Projection projection;
    int split_bits;
    bool had_split;
    SplitFinder<kThreads> splits;
  };

  static constexpr int blocks(const RateJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const RateJob& original, int /*block*/, Shared& shared) const {
    auto& job = reinterpret_cast<RateJob&>(shared.job);
    PictureRate& picture = shared.picture;
    StreamRate& stream = shared.projection.stream;
    copy_together<kThreads>(original, job);
    copy_together<kThreads>(*original.picture, picture);
    if (original.anchor) copy_together<kThreads>(original.state->stream, stream);
    simt::sync_block();
    if (warp() == 0) {
      if (lane() == 0) {
        shared.had_split = picture.split.length > 0 || picture.skips_rest;
        SizeCheck(job, picture, stream).record();
      }
      simt::sync_warp();
      const QpQ8 new_shift =
          job.key() && !shared.had_split ? replan_key(job, picture, shared.projection) : picture.shift;
      simt::sync_warp();
      if (lane() == 0) shared.split_bits = SizeCheck(job, picture, stream).decide(new_shift);
    }
    simt::sync_block();
    if (job.anchor) copy_together<kThreads>(stream, job.state->stream);
    if (picture.attempt < kLastAttempt && job.target.bufsize != 0 && !shared.had_split)
      shared.splits.keep_sizes(job, picture.last.bits > picture.max_bits);
    const int length = shared.split_bits > 0
                           ? shared.splits.length(job, picture, picture.split.first, shared.split_bits)
                           : 0;
    if (simt::thread() != 0) return;
    picture.split.length = length;
    // Only the history is written back, because a later mini-GOP may be reading the picture's limits.
    static_cast<AttemptHistory&>(*job.picture) = picture;
  }
};

}  // namespace

void check_size(const Launch<RateJob>& pictures) {
  launch(CheckSize{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
