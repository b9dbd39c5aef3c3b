#include "src/rate/forecaster.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "src/image/geometry.hpp"
#include "src/plan/picture_quality.hpp"
#include "src/rate/tuning.hpp"

namespace vpipe {
namespace {

/// Sums of many must fit an int.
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
      frames_a_second_(static_cast<int>(std::clamp(1 / period_of(busiest_rate(format)) + 0.5, 1.0, 1000.0))),
      planned_qp_(planned_qp(format, settings)) {
  target_.qp = planned_qp_;
  target_.macroblocks = macroblocks_;
  target_.delimiter_bits = syntax.fallback_bits().delimiter;
  aim(settings);
}

void Forecaster::change_rates(const Settings& settings) {
  if (first_waiting_ > 0) former_ = target_;
  const CodingTools before = std::exchange(tools_, CodingTools(settings));
  const auto rescale = [](std::int64_t& mean, double from, double to) {
    mean = static_cast<std::int64_t>(static_cast<double>(mean) * to / from);
  };
  if (before.bitrate != 0) rescale(usual_.budget, before.bitrate, tools_.bitrate);
  if (before.vbv) rescale(usual_.inflow, before.vbv->maxrate, tools_.vbv.value().maxrate);
  aim(settings);
}

void Forecaster::aim(const Settings& settings) {
  target_.bitrate = static_cast<int>(tools_.bitrate);
  lag_ = tools_.bframes > 0 ? kMaxRateLag : 0;
  if (!tools_.vbv) return;
  limits_.emplace(format_, settings, syntax_.fallback_bits());
  target_.bufsize = static_cast<int>(tools_.vbv->bufsize);
  target_.constant = tools_.vbv->maxrate == tools_.bitrate;
  target_.skipped_bits = limits_->skipped_bits();
  target_.flat_bits = limits_->flat_bits();
  least_inflow_ = bits_in(period_of(busiest_rate(format_)), tools_.vbv->maxrate);
  const int buffered = frames_in_buffer(format_, *tools_.vbv);
  // A B picture whose size is not known yet is taken to use all that it may, which locks that up.
  lag_ = std::clamp((buffered - kUnlockedFrames) / 2, 0, lag_);
  vbv_horizon_ = std::clamp(buffered, 2, kLongestVbvHorizon * frames_a_second_);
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
  const int refreshed = (mean(costs.intra_roots) - mean(costs.best_roots)) * std::min(band, rows) / rows;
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
                      .largest = syntax_.largest_picture(plan.coded == 0 ? 0 : seconds)});
}

BufferFill Forecaster::fill_of(int index) const {
  const double seconds = waiting_[index].seconds;
  const double longest = std::max(kLongestPause, 2 * period_of(format_.frame_rate));
  return {bits_in(seconds, tools_.vbv ? tools_.vbv->maxrate : 0),
          bits_in(std::min(seconds, longest), tools_.bitrate)};
}

/// B pictures are not matched with the frame before them, so each gets a share of its group's.
int Forecaster::b_complexity(int index, const Stretch& mini_gop) const {
  return mini_gop.complexity / mini_gop.pictures * (waiting_[index].is_reference ? kReferenceBWeight : 1);
}

Stretch Forecaster::mini_gop_at(int first) const {
  const Known& anchor = waiting_[first];
  if (anchor.type == PictureType::i) return {1, 0, anchor.intra_complexity, 0, fill_of(first)};
  Stretch mini_gop{anchor.mini_gop_size, 1, 0, 0, {}};
  for (int i = first; i < first + mini_gop.pictures; ++i) {
    mini_gop.complexity += waiting_[i].complexity;
    mini_gop.fill = mini_gop.fill + fill_of(i);
  }
  for (int i = first + 1; i < first + mini_gop.pictures; ++i)
    mini_gop.b_complexity += b_complexity(i, mini_gop);
  return mini_gop;
}

void Forecaster::remember(const Stretch& mini_gop) {
  if (mini_gop.anchors == 0 && usual_.frames > 0) {
    usual_.frames = std::min(usual_.frames, 1);  // It may start another scene.
    return;
  }
  const int complexity =
      mini_gop.anchors == 0 ? mini_gop.complexity * kFirstInterShare >> 8 : mini_gop.complexity;
  usual_.frames = std::min(usual_.frames + mini_gop.pictures,
                           std::max(frames_a_second_ * kUsualSixteenths / 16, kMaxMiniGopSize));
  const auto blend = [&](std::int64_t& mean, std::int64_t sum) {
    mean += (256 * sum - mean * mini_gop.pictures) / usual_.frames;
  };
  blend(usual_.complexity, complexity);
  blend(usual_.b_complexity, mini_gop.b_complexity);
  // A pause says nothing of the frames to come.
  const double longest = 2 * mini_gop.pictures * period_of(format_.frame_rate);
  blend(usual_.inflow,
        std::min(mini_gop.fill.inflow, bits_in(longest, tools_.vbv ? tools_.vbv->maxrate : 0)));
  blend(usual_.budget, std::min(mini_gop.fill.budget, bits_in(longest, tools_.bitrate)));
}

/// Short groups are joined, though not into more than half of what the buffer lasts.
Stretch Forecaster::stretch_at(int first, int end) const {
  constexpr int kShortest = 4;
  const int shortest = limits_ ? std::min(kShortest, vbv_horizon_ / 2) : kShortest;
  Stretch stretch = mini_gop_at(first);
  while (stretch.anchors > 0 && stretch.pictures < shortest && first + stretch.pictures < end) {
    const Stretch more = mini_gop_at(first + stretch.pictures);
    if (more.anchors == 0) break;
    stretch = {stretch.pictures + more.pictures, stretch.anchors + 1, stretch.complexity + more.complexity,
               stretch.b_complexity + more.b_complexity, stretch.fill + more.fill};
  }
  return stretch;
}

/// How many frames of its GOP, or of the one before if it is a key picture, precede the group at `index`.
int Forecaster::gop_frames_before(int index) const {
  int frames = gop_frames_;
  for (int i = 0; i < index; i += waiting_[i].mini_gop_size) frames = waiting_[i].frames_since_idr + 1;
  return frames;
}

void Forecaster::find_next_key(Forecast& forecast, int end) const {
  const int pictures = forecast.own.pictures;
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
  const Known& anchor = waiting_[0];
  const bool key = forecast.own.anchors == 0;
  // A frame that is merely repeated is no still picture.
  const auto is_still = [&](const Known& last) {
    return last.still_frames >= std::clamp(last.frames_since_idr, 1, last.mini_gop_size + 1);
  };
  forecast.still = key && end > 1 ? is_still(waiting_[1]) : is_still(anchor);
  // What grows by `a_second` has reached this after some frames.
  const auto over = [&](int frames, int a_second) {
    return static_cast<int>(
        std::min<std::int64_t>(std::int64_t{a_second} * frames / frames_a_second_, 256 * kMaxQp));
  };
  forecast.cut_pulse =
      kLeastPulse + over(std::min(anchor.still_frames, anchor.frames_since_idr), kPulseASecond);
  // What is refined just before a key picture is hardly seen.
  const bool nears_key = forecast.frames_to_key < frames_a_second_ * kNearKeySixteenths / 16;
  forecast.key_pulse = kKeyPulse + (nears_key ? 0 : over(keys_.period(), kGopPulseASecond));
  forecast.finest_qp = (key ? kFinestKeyQp : kFinestQp) - over(anchor.still_frames, kFinerASecond);
}

void Forecaster::look_ahead(Forecast& forecast, int end, bool ends) const {
  int next = forecast.own.pictures;
  int watched_end = next;
  while (next < end && forecast.stretches < kMaxStretches) {
    next += (forecast.ahead[forecast.stretches++] = stretch_at(next, end)).pictures;
    if (watched_end >= 2 * vbv_horizon_) continue;
    forecast.watched = forecast.stretches;
    watched_end = next;
  }
  forecast.ends = ends && next == std::ssize(waiting_);
  const int position = gop_frames_before(next);
  forecast.tail_key_complexity = keys_.key_complexity(waiting_[next - 1].intra_complexity);
  forecast.key_run = keys_.run();
  forecast.average_tail = keys_.tail(position, frames_a_second_ * kAverageHorizonSixteenths / 16 - next);
  forecast.vbv_tail = keys_.tail(position, vbv_horizon_ - watched_end);
  if (forecast.ends) forecast.vbv_tail = {forecast.vbv_tail.pictures, forecast.vbv_tail.pictures, 0, 0};
  forecast.phase_before = keys_.phase(gop_frames_);
  forecast.phase_after = keys_.phase(waiting_[0].frames_since_idr + 1);
  forecast.last_phase = keys_.phase(position + forecast.average_tail.pictures);
}

Forecast Forecaster::take(bool ends) {
  Forecast forecast{};
  forecast.first = first_waiting_;
  const Stretch own = forecast.own = mini_gop_at(0);
  forecast.intra_complexity = waiting_[0].intra_complexity;
  forecast.band_complexity = waiting_[0].band_complexity;
  forecast.largest_anchor = waiting_[0].largest;
  forecast.largest_b = INT32_MAX;
  for (int i = 0; i < own.pictures; ++i) {
    forecast.pictures[i] = {fill_of(i), i == 0 ? own.complexity : b_complexity(i, own)};
    if (i > 0) forecast.largest_b = std::min(forecast.largest_b, waiting_[i].largest);
    if (first_waiting_ + i > 0) least_inflow_ = std::min(least_inflow_, fill_of(i).inflow);
  }
  forecast.reserve = limits_ ? limits_->reserve(least_inflow_) : 0;
  forecast.gop_budget = std::max(
      bits_in(std::min<double>(1.0 * keys_.period() / frames_a_second_, kLongestDeferral), tools_.bitrate),
      1);
  forecast.former_qp = std::exchange(target_.qp, planned_qp_ + waiting_[0].still_offset);
  const int most_new =
      std::ranges::max(std::span(waiting_.data(), own.pictures), {}, &Known::complexity).complexity;
  forecast.sudden =
      own.anchors > 0 && most_new / 2 > usual_.complexity >> 8 && most_new > forecast.intra_complexity / 2;
  const int window = std::min(static_cast<int>(waiting_.size()), own.pictures + tools_.look_ahead_frames);
  look_ahead(forecast, window, ends);
  find_next_key(forecast, window);
  limit_refinement(forecast, window);
  forecast.former_bitrate = former_.value_or(target_).bitrate;
  forecast.former_bufsize = former_.value_or(target_).bufsize;
  // At either end of a stream, or of a target, a wrong guess could not be made up for. And a key picture may
  // need all of the buffer, so none of that must be locked up.
  const bool settles = std::exchange(former_, std::nullopt) || forecast.ends || (limits_ && own.anchors == 0);
  forecast.settled = first_waiting_ - (settles ? 0 : std::min<std::int64_t>(lag_, first_waiting_ / 4));

  while (remembered_ < first_waiting_ + window) {
    const auto index = static_cast<int>(remembered_ - first_waiting_);
    remember(mini_gop_at(index));
    remembered_ += waiting_[index].mini_gop_size;
  }
  const auto whole = [](std::int64_t mean) { return static_cast<int>(mean >> 8); };
  forecast.usual = {1,
                    1,
                    whole(usual_.complexity),
                    whole(usual_.b_complexity),
                    {whole(usual_.inflow), whole(usual_.budget)}};
  gop_frames_ = gop_frames_before(own.pictures);
  waiting_.erase(waiting_.begin(), waiting_.begin() + own.pictures);
  first_waiting_ += own.pictures;
  return forecast;
}

}  // namespace vpipe
