// Accepts a picture's packet, or says how the next attempt is to differ. An accepted anchor then shares out
// what is left among its B pictures, which can so be coded side by side.

#include "gpu/ratecontrol/planner.cuh"
#include "gpu/ratecontrol/qp_split.cuh"
#include "gpu/ratecontrol/retry.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu {
namespace {

/// For one thread. `picture` is a copy of the picture's, and `stream` of the stream's if that is an anchor.
class SizeCheck {
 public:
  VPIPE_DEVICE SizeCheck(const RateJob& job, PictureRate& picture, StreamRate& stream)
      : job_(job),
        target_(job.target),
        picture_(picture),
        stream_(stream),
        model_(job, stream_),
        tracker_(job, stream_) {}

  /// Takes in the size of the attempt.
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
    if (picture_.bits > picture_.most) picture_.larger = picture_.too_large;
    (picture_.bits > picture_.most ? picture_.too_large : picture_.fitting) = picture_.last;
  }

  /// Moves the entry on to its next attempt. Returns what that one's band may add, if it is to have one. A
  /// key picture has been planned again from its size, for `new_shift`.
  VPIPE_DEVICE int decide(int new_shift) {
    const RetryPlanner planner(job_, model_, picture_, job_.anchor ? stream_.refined_qp : 0, new_shift);
    if (planner.accepts()) {
      accept(picture_.bits);
      return 0;
    }
    const Retry retry = planner.next();
    picture_.attempt = retry.attempt;
    picture_.shift = retry.shift;
    picture_.searches = retry.searches;
    picture_.skips_rest = retry.skips_rest;
    picture_.split = {split_start(), 0, picture_.too_large.shift};
    return retry.split_bits;
  }

 private:
  /// What is frozen can wait for its turn, but what is flat has lost its picture.
  VPIPE_DEVICE int split_start() const {
    if (picture_.skips_rest && job_.first_refreshed >= 0) return job_.first_refreshed;
    return job_.anchor ? stream_.next_split : 0;
  }

  VPIPE_DEVICE int packet_bits() const {
    return 8 * job_.prefix_bytes + *job_.sizes.bits + target_.delimiter_bits;
  }

  VPIPE_DEVICE void accept(int bits) {
    *job_.report = {picture_.skips_rest,
                    target_.bufsize != 0 && bits - target_.delimiter_bits > picture_.room};
    if (job_.anchor) {
      stream_.next_split = (stream_.next_split + maximum(picture_.split.length, 1)) % target_.macroblocks;
      model_.learn_anchor(picture_);
      stream_.shift = stream_.next_shift;
      stream_.was_still = job_.forecast.still;
      stream_.was_key = job_.key();
      stream_.was_cheap = bits <= job_.forecast.own.fill.budget / job_.forecast.own.pictures;
      tracker_.commit_mini_gop(picture_, share_out());
    }
    picture_.attempt = kAccepted;
  }

  /// If the anchor took far more than was expected, its B pictures would too. This is their rise in QP.
  VPIPE_DEVICE int surprise() const {
    if (target_.bitrate == 0 || job_.forecast.still) return 0;
    const Bits expected = 2 * Bits{picture_.estimate} + job_.forecast.own.fill.budget / 2;
    return clamp(model_.rise_between(picture_.bits, expected), 0, 4 * 256);
  }

  /// Returns the sum of the B pictures' estimates. Even if each takes all that it may, the buffer holds.
  VPIPE_DEVICE Bits share_out() const {
    const Forecast& forecast = job_.forecast;
    if (forecast.own.pictures == 1) return 0;
    // Bits that refine a B picture past its anchor are soon forgotten.
    const int shift = maximum(stream_.shift + surprise(), picture_.last.shift);
    const Bits all = larger(model_.raised(model_.b_bits(forecast.own.b_complexity), shift), 1);
    VbvBuffer vbv{target_.bufsize, picture_.room - picture_.bits};
    const Bits at_hand = vbv.fullness - forecast.reserve + forecast.own.fill.inflow - picture_.fill.inflow;
    // Unless the next group waits for them, what they may take is locked up.
    const Bits leeway = forecast.settled == forecast.first ? picture_.leeway : forecast.own.fill.inflow / 2;
    const Bits granted = smaller(at_hand, 2 * all + leeway);
    Bits sum = 0;
    for (int i = 1; i < forecast.own.pictures; ++i) {
      PictureRate b{};
      b.fill = forecast.pictures[i].fill;
      b.complexity = forecast.pictures[i].complexity;
      b.is_b = true;
      b.deblocking = target_.bitrate != 0 ? Deblocking::on : Deblocking::implied;
      b.shift = shift;
      Bits estimate = all * b.complexity / forecast.own.b_complexity;
      b.allowance = INT32_MAX;
      if (target_.bufsize != 0) {
        vbv.fill(b.fill.inflow);
        const Bits spare = vbv.fullness + b.fill.inflow - vbv.size;
        const Bits wanted = larger(granted * b.complexity / forecast.own.b_complexity, spare);
        b.room = static_cast<int>(vbv.fullness);
        b.allowance = static_cast<int>(larger(
            smaller(smaller(wanted, b.room - forecast.reserve), forecast.largest_b), target_.skipped_bits));
        vbv.fullness -= b.allowance;
        // At a constant rate, it may as well take bits that would be lost.
        const Bits aim = smaller(larger(estimate, target_.constant ? share_of(spare, kAimedBShare) : 0),
                                 share_of(b.allowance, kAimedBShare));
        const int rise = maximum(model_.rise_between(estimate, aim), forecast.still ? 0 : -kLongestBFall);
        b.shift += rise;
        estimate = model_.raised(estimate, rise);
      }
      b.first_shift = b.shift;
      b.most = b.allowance;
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

/// Warp-wide. The shift that a key picture would get, now that its size at one QP is known.
VPIPE_DEVICE int plan_again(const RateJob& job, const PictureRate& picture, Outlook& outlook) {
  const Shifts shifts = Planner(job, outlook, picture.planned_qp).choose();
  if (lane() == 0) outlook.stream.next_shift = shifts.mini_gop;
  return shifts.anchor;
}

struct CheckSize {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 1;

  struct Shared {
    alignas(RateJob) Word job[sizeof(RateJob) / 4];
    PictureRate picture;
    Outlook outlook;
    int split_bits;
    bool had_split;
    SplitFinder<kThreads> splits;
  };

  static constexpr int blocks(const RateJob& /*job*/) { return 1; }

  VPIPE_DEVICE void run(const RateJob& original, int /*block*/, Shared& shared) const {
    auto& job = reinterpret_cast<RateJob&>(shared.job);
    PictureRate& picture = shared.picture;
    StreamRate& stream = shared.outlook.stream;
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
      const int new_shift =
          job.key() && !shared.had_split ? plan_again(job, picture, shared.outlook) : picture.shift;
      simt::sync_warp();
      if (lane() == 0) shared.split_bits = SizeCheck(job, picture, stream).decide(new_shift);
    }
    simt::sync_block();
    if (job.anchor) copy_together<kThreads>(stream, job.state->stream);
    if (picture.attempt < kLastAttempt && job.target.bufsize != 0 && !shared.had_split)
      shared.splits.keep_sizes(job, picture.last.bits > picture.most);
    const int length = shared.split_bits > 0
                           ? shared.splits.length(job, picture, picture.split.first, shared.split_bits)
                           : 0;
    if (simt::thread() != 0) return;
    picture.split.length = length;
    // The terms stay untouched, as a later group may be reading them.
    static_cast<Progress&>(*job.picture) = picture;
  }
};

}  // namespace

void check_size(const Launch<RateJob>& pictures) {
  launch(CheckSize{}, &StageTimes::reduce_us, pictures);
}

}  // namespace vpipe::gpu
