#pragma once

// Rate control runs on the GPU, so that no size has to come back to the host. It reads a picture's
// `CodedSizes`, and gives the codec QPs and an `AttemptPlan`. Each stage is in the file of its name.

#include <algorithm>
#include <optional>

#include "gpu/ratecontrol/qp_map.hpp"
#include "gpu/ratecontrol/rate_state.hpp"
#include "gpu/runtime/launch.hpp"
#include "src/image/geometry.hpp"
#include "src/plan/refresh.hpp"

namespace vpipe::gpu {

/// Every picture has one of these, whether its rate is controlled or not.
struct QpJob {
  Geometry size;
  const std::int16_t* qps_q8;  ///< Each macroblock's planned QP, from `map_qps`.
  AttemptPlan* rate;           ///< Null unless the rate is controlled.
  Refresh refresh;
  bool renews_still;  ///< See `PicturePlan`.
  int min_qp;
  int max_qp;
  QpQ8 bounded_shift;  ///< See `RateTarget`.
  /// Whether a QP may stay far from the plan, to save the bits of a change. A caller's QP map rules that out.
  bool holds_qps;
  std::uint8_t* qps;  ///< See gpu/ratecontrol/qp_map.hpp. Null if all QPs are the same.
};

constexpr bool passes(const QpJob& job, int attempt) {
  return job.rate->wants(attempt);
}

struct RateJob {
  RateTarget target;
  RateState* state;
  PictureRate* picture;
  bool anchor;
  Forecast forecast;  ///< Only an anchor has a forecast.
  const std::int16_t* qps_q8;
  CodedSizes sizes;
  /// Room for the macroblocks' sizes in the latest attempt that fitted, and then in the latest that was too
  /// large.
  std::uint16_t* trial_sizes;
  int prefix_bytes;  ///< What the host puts before the slices.
  /// The first macroblock that intra refresh would leave flat if it had no bits, or -1.
  int first_refreshed;
  RateReport* report;  ///< It is in mapped memory, for the host.

  [[nodiscard]] constexpr bool key() const { return anchor && forecast.mini_gop.anchors == 0; }

  /// The last attempt that may try a new QP. Under a VBV, `kLastAttempt` may follow it.
  [[nodiscard]] constexpr Attempt last_free_attempt() const {
    if (target.bufsize == 0) return key() ? kThirdAttempt : kFirstAttempt;
    if (key()) return kSixthAttempt;
    // A live stream launches every attempt, and an ordinary P picture seldom misses in a large buffer.
    constexpr int kLargeBufferFrames = 20;
    const bool ordinary = anchor && !forecast.still && !forecast.sudden && forecast.band_complexity == 0;
    return ordinary && target.bufsize / kLargeBufferFrames >= forecast.typical.fill.inflow ? kThirdAttempt
                                                                                           : kFourthAttempt;
  }
};

constexpr bool passes(const RateJob& job, int attempt) {
  return job.picture->wants(attempt);
}

/// The attempt that is launched after `attempt` for these pictures, or `kAccepted` if there is none. Either
/// all of them have a VBV or none has.
inline Attempt next_attempt(const Launch<RateJob>& pictures, Attempt attempt) {
  const auto has_more = [&](const RateJob& job) { return attempt < job.last_free_attempt(); };
  if (std::any_of(pictures.begin(), pictures.end(), has_more)) return static_cast<Attempt>(attempt + 1);
  return attempt != kLastAttempt && pictures.begin()->target.bufsize != 0 ? kLastAttempt : kAccepted;
}

/// The gate for the stages that choose a picture's motion in this attempt. It is empty if the attempt keeps
/// the motion of the one before.
inline std::optional<int> search_gate(Attempt attempt) {
  if (attempt == kFirstAttempt) return kFirstAttempt;
  return attempt == kThirdAttempt ? std::optional<int>(kNewSearch) : std::nullopt;
}

/// Chooses the QP shift of an anchor's first attempt.
void plan_rate(const Launch<RateJob>& pictures);
/// Adds the attempt's shift to the planned QPs, and rounds them.
void round_qps(const Launch<QpJob>& pictures);
/// Accepts the attempt, or plans the next.
void check_size(const Launch<RateJob>& pictures);

}  // namespace vpipe::gpu
