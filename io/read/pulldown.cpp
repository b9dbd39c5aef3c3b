#include "io/read/pulldown.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace vpipe::io {
namespace {

/// How far a frame may move, in frames of film. A cadence strays less, and a lost frame leaves more.
constexpr double kLongestMove = 0.7;
/// Timestamps may be off by this many fields, as when they are rounded to milliseconds.
constexpr double kFieldSlack = 0.25;
/// A progressive sequence repeats whole frames, as 720p59.94 does: film has 4 and 6 "fields" there.
constexpr int kTripled = 4;

/// A long frame is one that lasts three fields in a 2:3 cadence.
bool is_long(const Pulldown::Stamp& frame) {
  return frame.repeats == 1 || frame.repeats == kTripled;
}

/// The places of the long frames in the longest stretch that has no more than `longest_run` between two.
std::vector<int> longest_stretch(std::span<const Pulldown::Stamp> frames, int longest_run) {
  std::vector<int> best;
  std::vector<int> stretch;
  for (int i = 0; i < std::ssize(frames); ++i) {
    if (!is_long(frames[i])) continue;
    if (!stretch.empty() && i - stretch.back() - 1 > longest_run) stretch.clear();
    stretch.push_back(i);
    if (stretch.size() > best.size()) best = stretch;
  }
  return best;
}

}  // namespace

std::optional<AVRational> Pulldown::study(std::span<const Stamp> first, AVRational coded_rate) {
  const std::vector<int> longs = longest_stretch(first, kLongestRun);
  if (longs.empty() || coded_rate.num <= 0 || coded_rate.den <= 0) return std::nullopt;
  Pulldown trial;
  for (const Stamp& frame : first) trial.place(frame, coded_rate);
  contradictions_ = trial.is_contradicted() ? trial.contradictions_ : 0;
  if (is_contradicted()) return std::nullopt;

  has_repeats_ = true;
  const int span = longs.back() - longs.front();
  if (2 * (span + 2) < std::ssize(first)) return coded_rate;
  for (std::size_t i = 1; i < longs.size(); ++i)
    longest_run_ = std::max(longest_run_, longs[i] - longs[i - 1] - 1);
  if (longs.front() <= longest_run_) run_ = 0;

  // Of 25 frames a second in 29.97, two in five are long.
  const bool is_25 = 2 * span > kFramesToStudy && static_cast<double>(longs.size() - 1) < 0.45 * span;
  const AVRational video_rate = av_div_q(coded_rate, {first[longs[0]].repeats == kTripled ? 2 : 1, 1});
  const bool is_ntsc = std::abs(av_q2d(video_rate) - 30) < 0.1;
  const AVRational film_rate = is_25 && is_ntsc ? AVRational{25, 1} : av_mul_q(video_rate, {4, 5});
  film_fields_ = 2 * av_q2d(av_div_q(video_rate, film_rate));
  return film_rate;
}

Pulldown::Timing Pulldown::place(const Stamp& frame, AVRational coded_rate) {
  if (coded_rate.num <= 0 || coded_rate.den <= 0) return {frame.timestamp};
  const double field = AV_TIME_BASE / av_q2d(coded_rate) / 2;
  const double own = frame.timestamp.value_or(last_ ? last_->own + (2 + last_->stamp.repeats) * field : 0);
  compare_with_flags(frame, field);
  has_repeats_ |= frame.repeats > 0;
  run_ = is_long(frame) ? 0 : std::min(run_, kLongestRun) + 1;

  const bool is_film = run_ <= longest_run_;
  const double period = film_fields_ * field * (frame.repeats >= 2 ? 2 : 1);
  const bool keeps_step =
      is_film && last_ && !is_contradicted() && std::abs(last_->even + period - own) < kLongestMove * period;
  last_ = {frame, own, keeps_step ? last_->even + period : own};
  if (!has_repeats_ || is_contradicted()) return {frame.timestamp};
  return {last_->even, is_film ? period : (2 + frame.repeats) * field, is_film};
}

/// A muxer may have timed the frames with no regard to their flags, and players go by its timestamps.
void Pulldown::compare_with_flags(const Stamp& frame, double field) {
  if (!last_ || !is_long(last_->stamp) || !last_->stamp.timestamp || !frame.timestamp) return;
  const double fields = (*frame.timestamp - last_->own) / field / (last_->stamp.repeats == kTripled ? 2 : 1);
  const bool agrees = fields > 2 + kFieldSlack && fields < 3 + kFieldSlack;
  contradictions_ = agrees ? 0 : std::min(contradictions_ + 1, 2);
}

}  // namespace vpipe::io
