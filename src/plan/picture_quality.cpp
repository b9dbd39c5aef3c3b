#include "src/plan/picture_quality.hpp"

#include <algorithm>
#include <cmath>

#include "src/base/fixed_point.hpp"
#include "src/image/geometry.hpp"
#include "src/plan/long_term.hpp"
#include "src/plan/tuning.hpp"

namespace vpipe {
namespace {

QpQ8 crf_offset(const VideoFormat& format, const Settings& settings) {
  const Rational rate = format.usual_rate.num != 0 ? format.usual_rate : format.frame_rate;
  const int doublings_q8 =
      std::clamp(log2_in_256ths(rate.num) - log2_in_256ths(rate.den), 0, log2_in_256ths(100)) -
      log2_in_256ths(25);
  const Tuning tuning = CodingTools(settings).tuning;
  const QpQ8 offset = settings.low_latency       ? tuning.low_latency_crf_offset
                      : settings.look_ahead == 0 ? kBlindCrfOffset
                                                 : tuning.crf_offset;
  return doublings_q8 * kFrameRateSlope / 256 + offset;
}

/// For an average bitrate, the CRF is a guess.
QpQ8 crf_of(const VideoFormat& format, const Settings& settings) {
  if (!settings.bitrate) {
    const double crf = settings.crf.value_or(default_crf(settings.codec));
    const bool is_offset = settings.codec == Standard::hevc && settings.tune != Tune::visual;
    return static_cast<int>(std::lround(256 * crf)) + (is_offset ? kHevcCrfOffset : 0);
  }
  const std::int64_t usual =
      std::int64_t{kUsualMacroblockBits} * Geometry(format.width, format.height).macroblocks();
  const int doublings_q8 = wide_log2_in_256ths(*settings.bitrate * format.frame_rate.den) -
                           wide_log2_in_256ths(usual * format.frame_rate.num);
  return static_cast<int>(256 * kDefaultCrf) -
         std::clamp(doublings_q8 * kGuessedQpPerDoubling, -256 * 12, 256 * 12);
}

int span_of(const PicturePlan& plan) {
  return plan.idr() ? 0 : static_cast<int>(plan.frame - plan.lists[0].front());
}

}  // namespace

QpQ8 planned_qp(const VideoFormat& format, const Settings& settings) {
  if (settings.lossless) return 256 * kLosslessQp;
  return settings.qp ? 256 * *settings.qp : crf_of(format, settings) + crf_offset(format, settings);
}

int equivalent_qp(const VideoFormat& format, const Settings& settings) {
  if (settings.lossless) return kLosslessQp;
  return settings.qp.value_or(crf_of(format, settings) / 256 + kDefaultQp - static_cast<int>(kDefaultCrf));
}

PictureQuality::PictureQuality(const VideoFormat& format, const Settings& settings)
    : tools_(settings),
      qp_(planned_qp(format, settings)),
      is_blind_(settings.look_ahead == 0 && !settings.low_latency && !settings.qp && settings.gop > 1),
      i_qp_(settings.lossless ? kLosslessQp : settings.i_qp),
      b_qp_(settings.lossless ? kLosslessQp : settings.b_qp) {}

void PictureQuality::set(PicturePlan& plan) {
  plan.still_offset = still_offset_ = still_offset(plan);
  plan.qp = qp_ + still_offset_ + qp_offset(plan);
  if (plan.refresh.end != 0) plan.refresh.qp_offset = kRefreshOffset - qp_offset(plan);
  plan.renews_still = (plan.idr() || plan.refresh.end != 0) && still_offset_ != 0 && plan.still_frames > 0;
  const bool b = plan.type == PictureType::b;
  const bool opens_scene = plan.idr() || plan.long_term.opens_scene;
  plan.lambda_share = !b                  ? (opens_scene ? kIntraLambdaShare : kPLambdaShare)
                      : plan.is_reference ? kReferenceBLambdaShare
                                          : kLastLayerLambdaShare;
  if (b) plan.lambda_share = plan.lambda_share * tools_.tuning.b_lambda_share / 256;
  plan.filter_strength = filter_strength(plan) * tools_.tuning.filter_share >> 8;
  // The frames before the last anchor are not predicted from this one.
  plan.filter_frames[0] = std::min(plan.filter_frames[0], span_of(plan));
  if (plan.filter_strength == 0) plan.filter_frames = {};
}

/// Only a picture that many predict from gains by looking like them.
ShareQ8 PictureQuality::filter_strength(const PicturePlan& plan) const {
  const bool all_short = tools_.bframes > 0 && tools_.bframes < 4;
  if (plan.idr()) return all_short ? kShortMiniGopFilterStrength : kKeyFilterStrength;
  if (!plan.is_anchor() || span_of(plan) < (all_short ? 2 : 4)) return 0;
  return span_of(plan) < 8 ? kShortMiniGopFilterStrength : kFilterStrength;
}

/// With an average bitrate there is no offset, because rate control refines a still picture with the bits
/// that it saves.
QpQ8 PictureQuality::still_offset(const PicturePlan& plan) const {
  if (!tools_.cascades || tools_.bitrate != 0) return 0;
  if (plan.still_frames == 0) return std::min(still_offset_ + kRefinementDecay, 0);
  const int gop = tools_.refresh_period > 0 ? tools_.refresh_period : tools_.idr_period;
  if (plan.still_frames < kLastingFrames || gop < kShortestRefinedGop) return still_offset_;
  return -kRefinementDepth - kTextDoublings * tools_.tuning.aq_strength;
}

QpQ8 PictureQuality::qp_offset(const PicturePlan& plan) const {
  if (plan.long_term.finest_qp && tools_.cascades && plan.still_offset == 0)
    return background_offset(plan, qp_, tools_.idr_period);
  if (plan.long_term.opens_scene && tools_.cascades) return kFixedIntraOffset;
  if (plan.type == PictureType::p)
    return tools_.cascades && plan.still_offset == 0
               ? kCascade.at(plan.frames_since_idr % kCascade.size()) * tools_.tuning.cascade_share >> 8
               : 0;
  if (const auto& fixed = plan.idr() ? i_qp_ : b_qp_) return 256 * *fixed - qp_;
  if (is_blind_)
    return plan.idr() ? kBlindIntraOffset : kBlindFirstLayerOffset + kFixedLayerStep * (plan.layer - 1);
  if (tools_.look_ahead_frames == 0)
    return plan.idr() ? kFixedIntraOffset : kFixedFirstLayerOffset + kFixedLayerStep * (plan.layer - 1);
  return plan.idr() ? kCrfIntraOffset : plan.is_reference ? kCrfReferenceBOffset : kCrfLastLayerOffset;
}

}  // namespace vpipe
