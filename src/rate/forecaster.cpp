#include "src/rate/forecaster.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "src/base/fixed_point.hpp"
#include "src/image/geometry.hpp"
#include "src/plan/picture_quality.hpp"
#include "src/rate/tuning.hpp"

namespace vpipe {
namespace {

/// A sum of two such sizes must fit an int.
constexpr double kMostBits = 1e9;

int bits_in(double seconds, std::int64_t rate) {
  return static_cast<int>(std::min(seconds * static_cast<double>(rate), kMostBits));
}

BufferFill operator+(const BufferFill& a, const BufferFill& b) {
  const auto sum = [](int x, int y) { return std::min(x + y, static_cast<int>(kMostBits)); };
  return {sum(a.inflow, b.inflow), sum(a.budget, b.budget)};
}

double period_of(Rational rate) {
  return static_cast<double>(rate.den) / rate.num;
}

}  // namespace

Forecaster::Forecaster(const VideoFormat& format, const Settings& settings, const Syntax& syntax)
    : format_(format),
      tools_(settings),
      syntax_(syntax),
      keys_(Geometry(format.width, format.height), tools_),
      macroblocks_(Geometry(format.width, format.height).macroblocks()),
      frames_per_second_(
          static_cast<int>(std::clamp(1 / period_of(busiest_rate(format)) + 0.5, 1.0, 1000.0))),
      planned_qp_(planned_qp(format, settings)) {
  target_.qp = planned_qp_;
  target_.macroblocks = macroblocks_;
  target_.delimiter_bits = syntax.fallback_bits().delimiter;
  set_target(settings);
}

void Forecaster::change_rates(const Settings& settings) {
  if (first_waiting_ > 0) former_ = target_;
  const CodingTools before = std::exchange(tools_, CodingTools(settings));
  const auto rescale = [](std::int64_t& mean, double from, double to) {
    mean = static_cast<std::int64_t>(static_cast<double>(mean) * to / from);
  };
  if (before.bitrate != 0) rescale(means_.budget_q8, before.bitrate, tools_.bitrate);
  if (before.vbv) rescale(means_.inflow_q8, before.vbv->maxrate, tools_.vbv.value().maxrate);
  set_target(settings);
}

void Forecaster::set_target(const Settings& settings) {
  target_.bitrate = static_cast<int>(tools_.bitrate);
  lag_ = tools_.bframes > 0 ? kMaxRateLag : 0;
  constexpr QpQ8 kPastAnyShift = 4 * 256 * kMaxQp;
  target_.bounded_shift = kPastAnyShift;
  if (!tools_.vbv) return;
  if (tools_.max_qp < kMaxQp)
    target_.bounded_shift = tools_.bitrate == 0 ? 0 : 256 * tools_.max_qp - planned_qp_;
  limits_.emplace(format_, settings, syntax_.fallback_bits());
  target_.bufsize = static_cast<int>(tools_.vbv->bufsize);
  target_.cbr = tools_.vbv->maxrate == tools_.bitrate;
  target_.skipped_bits = limits_->skipped_bits();
  target_.flat_bits = limits_->flat_bits();
  least_inflow_ = bits_in(period_of(busiest_rate(format_)), tools_.vbv->maxrate);
  const int buffered = frames_in_buffer(format_, *tools_.vbv);
  // A B picture whose size is not known yet counts as its whole allowance, which a small buffer cannot spare.
  const int spared = std::clamp((buffered - kFramesWithoutLag) / 2, 0, lag_);
  if (buffered < kFramesForFullLag) lag_ = spared;
  b_margin_ = lag_ == 0 ? 256 : 256 * spared / lag_;
  vbv_horizon_ = std::clamp(buffered, 2, kLongestVbvHorizon * frames_per_second_);
}

double Forecaster::seconds_until(std::int64_t dts) {
  const std::optional<std::int64_t> last = std::exchange(last_dts_, dts);
  if (!last || format_.time_base.num == 0) return period_of(format_.frame_rate);
  if (dts <= *last) return 0;
  return static_cast<double>(static_cast<std::uint64_t>(dts) - *last) * format_.time_base.num /
         format_.time_base.den;
}

void Forecaster::add(const PicturePlan& plan, std::int64_t dts, const CostSums& costs) {
  double seconds = seconds_until(dts);
  // The first dts are guessed from the first two frames. A muxer may put them closer if those are far apart.
  if (plan.coded <= tools_.layers() && seconds > 1.01 * period_of(format_.frame_rate))
    seconds = period_of(format_.frame_rate) / 2;
  const auto mean = [&](std::uint64_t roots) {
    return static_cast<int>(16 * roots / macroblocks_) + kLeastComplexity;
  };
  // The band of intra refresh, and much of the row above it, cost what they would in a key picture.
  const Refresh& refresh = plan.refresh;
  const int band = refresh.end - refresh.first + refresh.wrapped + (refresh.first > 0 ? 1 : 0);
  const int rows = Geometry(format_.width, format_.height).mb_height;
  const ComplexityQ4 refreshed =
      (mean(costs.intra_roots) - mean(costs.best_roots)) * std::min(band, rows) / rows;
  waiting_.push_back({.type = plan.type,
                      .is_reference = plan.is_reference,
                      .mini_gop_size = plan.mini_gop_size,
                      .frames_since_idr = plan.frames_since_idr,
                      .still_frames = plan.still_frames,
                      .still_offset = plan.still_offset,
                      .seconds = seconds,
                      .complexity = mean(costs.best_roots),
                      .intra_complexity = mean(costs.intra_roots),
                      .band_complexity = refreshed,
                      .max_bits = syntax_.largest_picture(plan.coded == 0 ? 0 : seconds)});
}

BufferFill Forecaster::fill_of(int index) const {
  const double seconds = waiting_[index].seconds;
  const double longest = std::max(kLongestPause, 2 * period_of(format_.frame_rate));
  return {bits_in(seconds, tools_.vbv ? tools_.vbv->maxrate : 0),
          bits_in(std::min(seconds, longest), tools_.bitrate)};
}

/// B pictures are not matched with the frame before them, so each gets a share of its mini-GOP's complexity.
ComplexityQ4 Forecaster::b_complexity(int index, const PictureSpan& mini_gop) const {
  return mini_gop.complexity / mini_gop.pictures * (waiting_[index].is_reference ? kReferenceBWeight : 1);
}

PictureSpan Forecaster::mini_gop_at(int first) const {
  const WaitingPicture& anchor = waiting_[first];
  if (anchor.type == PictureType::i) return {1, 0, anchor.intra_complexity, 0, fill_of(first)};
  PictureSpan mini_gop{anchor.mini_gop_size, 1, 0, 0, {}};
  for (int i = first; i < first + mini_gop.pictures; ++i) {
    mini_gop.complexity += waiting_[i].complexity;
    mini_gop.fill = mini_gop.fill + fill_of(i);
  }
  for (int i = first + 1; i < first + mini_gop.pictures; ++i)
    mini_gop.b_complexity += b_complexity(i, mini_gop);
  return mini_gop;
}

void Forecaster::update_means(const PictureSpan& mini_gop) {
  if (mini_gop.anchors == 0 && means_.frames > 0) {
    means_.frames = std::min(means_.frames, 1);  // A key picture may start another scene.
    return;
  }
  const ComplexityQ4 complexity =
      mini_gop.anchors == 0 ? mini_gop.complexity * kFirstInterShare >> 8 : mini_gop.complexity;
  means_.frames = std::min(means_.frames + mini_gop.pictures,
                           std::max(frames_per_second_ * kTypicalSecondsQ4 / 16, kMaxMiniGopSize));
  const auto blend = [&](std::int64_t& mean, std::int64_t sum) {
    mean += (256 * sum - mean * mini_gop.pictures) / means_.frames;
  };
  blend(means_.complexity_q8, complexity);
  blend(means_.b_complexity_q8, mini_gop.b_complexity);
  // A pause says nothing of the frames to come.
  const double longest = 2 * mini_gop.pictures * period_of(format_.frame_rate);
  blend(means_.inflow_q8,
        std::min(mini_gop.fill.inflow, bits_in(longest, tools_.vbv ? tools_.vbv->maxrate : 0)));
  blend(means_.budget_q8, std::min(mini_gop.fill.budget, bits_in(longest, tools_.bitrate)));
}

/// Short mini-GOPs are joined, though not into more than half of the time that the VBV buffer lasts.
PictureSpan Forecaster::span_at(int first, int end) const {
  constexpr int kShortest = 4;
  const int shortest = limits_ ? std::min(kShortest, vbv_horizon_ / 2) : kShortest;
  PictureSpan span = mini_gop_at(first);
  while (span.anchors > 0 && span.pictures < shortest && first + span.pictures < end) {
    const PictureSpan more = mini_gop_at(first + span.pictures);
    if (more.anchors == 0) break;
    span = {span.pictures + more.pictures, span.anchors + 1, span.complexity + more.complexity,
            span.b_complexity + more.b_complexity, span.fill + more.fill};
  }
  return span;
}

/// How many frames of its GOP, or of the one before if it is a key picture, precede the mini-GOP at `index`.
int Forecaster::gop_frames_before(int index) const {
  int frames = gop_frames_;
  for (int i = 0; i < index; i += waiting_[i].mini_gop_size) frames = waiting_[i].frames_since_idr + 1;
  return frames;
}

void Forecaster::find_next_key(Forecast& forecast, int end) const {
  const int pictures = forecast.mini_gop.pictures;
  forecast.frames_to_key = keys_.frames_to_key(gop_frames_before(pictures));
  forecast.next_key_complexity = forecast.tail_key_complexity;
  for (int i = pictures; i < end; i += waiting_[i].mini_gop_size) {
    if (waiting_[i].type != PictureType::i) continue;
    forecast.frames_to_key = i - pictures;
    forecast.next_key_complexity = waiting_[i].intra_complexity;
    return;
  }
  if (forecast.ends) forecast.frames_to_key = tools_.idr_period + end;
}

void Forecaster::limit_refinement(Forecast& forecast, int end) const {
  const WaitingPicture& anchor = waiting_[0];
  const bool key = forecast.mini_gop.anchors == 0;
  // A frame that is merely repeated is no still picture.
  const auto is_still = [&](const WaitingPicture& last) {
    return last.still_frames >= std::clamp(last.frames_since_idr, 1, last.mini_gop_size + 1);
  };
  forecast.still = key && end > 1 ? is_still(waiting_[1]) : is_still(anchor);
  // What a QP that grows by `per_second` has reached after some frames.
  const auto grown_over = [&](int frames, QpQ8 per_second) {
    return static_cast<int>(
        std::min<std::int64_t>(std::int64_t{per_second} * frames / frames_per_second_, 256 * kMaxQp));
  };
  forecast.cut_qp_gap =
      kCutGap + grown_over(std::min(anchor.still_frames, anchor.frames_since_idr), kCutGapPerSecond);
  // What is refined just before a key picture is hardly seen.
  const bool nears_key = forecast.frames_to_key < frames_per_second_ * kNearKeySecondsQ4 / 16;
  forecast.key_qp_gap = kKeyGap + (nears_key ? 0 : grown_over(keys_.period(), kKeyGapPerSecond));
  forecast.finest_qp = (key ? kFinestKeyQp : kFinestQp) - grown_over(anchor.still_frames, kFinerPerSecond);
}

void Forecaster::describe_upcoming(Forecast& forecast, int end, bool ends) const {
  int next = forecast.mini_gop.pictures;
  int vbv_end = next;
  while (next < end && forecast.spans < kMaxSpans) {
    next += (forecast.upcoming[forecast.spans++] = span_at(next, end)).pictures;
    if (vbv_end >= 2 * vbv_horizon_) continue;
    forecast.vbv_spans = forecast.spans;
    vbv_end = next;
  }
  forecast.ends = ends && next == std::ssize(waiting_);
  const int position = gop_frames_before(next);
  forecast.tail_key_complexity = keys_.key_complexity(waiting_[next - 1].intra_complexity);
  forecast.key_run = keys_.run();
  forecast.average_tail = keys_.tail(position, frames_per_second_ * kAverageHorizonSecondsQ4 / 16 - next);
  forecast.vbv_tail = keys_.tail(position, vbv_horizon_ - vbv_end);
  if (forecast.ends) forecast.vbv_tail = {forecast.vbv_tail.pictures, forecast.vbv_tail.pictures, 0, 0};
  forecast.phase_before = keys_.phase(gop_frames_);
  forecast.phase_after = keys_.phase(waiting_[0].frames_since_idr + 1);
  forecast.last_phase = keys_.phase(position + forecast.average_tail.pictures);
}

Forecast Forecaster::take(bool ends) {
  Forecast forecast{};
  forecast.first = first_waiting_;
  forecast.b_margin = b_margin_;
  const PictureSpan mini_gop = forecast.mini_gop = mini_gop_at(0);
  forecast.intra_complexity = waiting_[0].intra_complexity;
  forecast.band_complexity = waiting_[0].band_complexity;
  forecast.largest_anchor = waiting_[0].max_bits;
  forecast.largest_b = INT32_MAX;
  for (int i = 0; i < mini_gop.pictures; ++i) {
    forecast.pictures[i] = {fill_of(i), i == 0 ? mini_gop.complexity : b_complexity(i, mini_gop)};
    if (i > 0) forecast.largest_b = std::min(forecast.largest_b, waiting_[i].max_bits);
    if (first_waiting_ + i > 0) least_inflow_ = std::min(least_inflow_, fill_of(i).inflow);
  }
  forecast.reserve = limits_ ? limits_->reserve(least_inflow_) : 0;
  forecast.gop_budget = std::max(
      bits_in(std::min<double>(1.0 * keys_.period() / frames_per_second_, kLongestDeferral), tools_.bitrate),
      1);
  forecast.former_qp = std::exchange(target_.qp, planned_qp_ + waiting_[0].still_offset);
  const ComplexityQ4 most_new =
      std::ranges::max(std::span(waiting_.data(), mini_gop.pictures), {}, &WaitingPicture::complexity)
          .complexity;
  forecast.sudden = mini_gop.anchors > 0 && most_new / 2 > means_.complexity_q8 >> 8 &&
                    most_new > forecast.intra_complexity / 2;
  const int window =
      std::min(static_cast<int>(waiting_.size()), mini_gop.pictures + tools_.look_ahead_frames);
  describe_upcoming(forecast, window, ends);
  find_next_key(forecast, window);
  limit_refinement(forecast, window);
  forecast.former_bitrate = former_.value_or(target_).bitrate;
  forecast.former_bufsize = former_.value_or(target_).bufsize;
  // There is no lag at either end of a stream or of a target, where a wrong guess could not be made up for.
  // Nor is there before a key picture, which may need all of the VBV buffer.
  const bool settles =
      std::exchange(former_, std::nullopt) || forecast.ends || (limits_ && mini_gop.anchors == 0);
  // A mini-GOP's sizes all become known at once, so the lag is a whole number of mini-GOPs.
  const auto lag_at = [&](std::int64_t first) { return std::min<std::int64_t>(lag_, first / 4); };
  const std::int64_t lag = settles ? 0 : lag_at(first_waiting_);
  forecast.settles_late = !forecast.ends && mini_gop.pictures <= lag_at(first_waiting_ + mini_gop.pictures);
  forecast.settled = first_waiting_ - static_cast<int>(std::bit_width(anchors_ & ((1U << lag) - 1)));
  anchors_ = (anchors_ << 1 | 1) << (mini_gop.pictures - 1);

  while (averaged_ < first_waiting_ + window) {
    const auto index = static_cast<int>(averaged_ - first_waiting_);
    update_means(mini_gop_at(index));
    averaged_ += waiting_[index].mini_gop_size;
  }
  const auto whole = [](std::int64_t mean) { return static_cast<int>(mean >> 8); };
  forecast.typical = {1,
                      1,
                      whole(means_.complexity_q8),
                      whole(means_.b_complexity_q8),
                      {whole(means_.inflow_q8), whole(means_.budget_q8)}};
  gop_frames_ = gop_frames_before(mini_gop.pictures);
  waiting_.erase(waiting_.begin(), waiting_.begin() + mini_gop.pictures);
  first_waiting_ += mini_gop.pictures;
  return forecast;
}

}  // namespace vpipe
