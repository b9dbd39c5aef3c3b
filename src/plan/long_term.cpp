#include "src/plan/long_term.hpp"

#include <algorithm>

#include "src/plan/tuning.hpp"

namespace vpipe {
namespace {

/// The camera is fixed if this share of a frame's detail is unchanged. A busy scene has about 190, and a view
/// from a car up to 110.
constexpr ShareQ8 kFixedShare = 128;
/// A long-term reference outlasts at most this many frames in which the camera does not seem fixed, as when
/// something large goes by.
constexpr int kMostTrust = 32;
/// A picture of the background is taken anew after this many frames. Sooner takes more bits than it saves,
/// even while the light changes.
constexpr int kBackgroundFrames = 256;
/// A picture of the background is a QP finer than a key picture for each so many frames that its GOP has
/// left.
constexpr int kFramesPerFinerQp = 16;
/// It is at most this many QPs finer. More saves bits at equal PSNR, but makes its packet larger.
constexpr int kMostFinerQps = 5;
/// Under a VBV that holds less than a second over this, no picture can be much finer than those round it, and
/// an old one of the background saves less than naming it takes.
constexpr int kShortBuffersInSecond = 8;

/// A picture that has been still for this many frames is taken for a screen.
constexpr int kScreenFrames = 4;
/// A screen is covered if less than this share of it stays. More would let a pointer or a line of typing push
/// out a window that is hidden.
constexpr ShareQ8 kUncoveredShare = 224;

}  // namespace

QpQ8 background_offset(const PicturePlan& plan, QpQ8 qp, int idr_period) {
  const int finer = std::min((idr_period - plan.frames_since_idr) / kFramesPerFinerQp, kMostFinerQps);
  return std::clamp(plan.long_term.finest_qp.value_or(0) - qp, kFixedIntraOffset - 256 * finer,
                    kFixedIntraOffset);
}

LongTermPlanner::LongTermPlanner(const CodingTools& tools)
    : idr_period_(tools.idr_period),
      follows_cameras_(!tools.vbv || tools.vbv->bufsize * kShortBuffersInSecond >= tools.vbv->maxrate) {}

LongTermUse LongTermPlanner::next(const PicturePlan& plan, const SampleGrid& grid) {
  const bool covers = !plan.idr() && shows_screen() && unchanged_share(grid, earlier(1)) < kUncoveredShare;
  watch(plan, grid, covers);
  const bool may_hold = !plan.idr() && trust_ > 0;
  if (!may_hold) frames_to_last_ = 0;
  if (covers) frames_to_last_ = kBackgroundFrames;

  LongTermUse use{.lists = may_hold && holds_, .replaces = may_hold && (offers_last_ || covers)};
  if (wants_background(plan)) {
    use.finest_qp = noise_qp(grid, earlier(1));
    frames_to_last_ = kBackgroundFrames;
  }
  holds_ = use.lists || use.replaces;
  offers_last_ = follows_cameras_ && (plan.idr() || use.finest_qp.has_value());
  grids_[seen_++ % kSpan] = grid;
  return use;
}

bool LongTermPlanner::shows_screen() const {
  return std::min(still_frames_, trust_) >= kScreenFrames;
}

/// Such a picture takes the turn of the cascade's finest.
bool LongTermPlanner::wants_background(const PicturePlan& plan) const {
  return follows_cameras_ && passing_frames_ == kSpan && frames_to_last_ == 0 &&
         plan.frames_since_idr % kCascade.size() == 0 &&
         idr_period_ - plan.frames_since_idr >= kFramesPerFinerQp;
}

void LongTermPlanner::watch(const PicturePlan& plan, const SampleGrid& grid, bool covers) {
  const bool fixed =
      seen_ > 0 && unchanged_share(grid, earlier(std::min<std::int64_t>(seen_, kSpan))) >= kFixedShare;
  if (!fixed && (plan.idr() || covers)) seen_ = 0;
  trust_ = !fixed && plan.idr() ? 0 : std::clamp(trust_ + (fixed ? 1 : -1), 0, kMostTrust);
  still_frames_ = plan.still_frames;
  const bool passes = fixed && plan.still_frames == 0;
  passing_frames_ = passes ? std::min(passing_frames_ + 1, kSpan) : 0;
  if (passes && frames_to_last_ > 0) --frames_to_last_;
}

}  // namespace vpipe
