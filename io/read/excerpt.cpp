#include "io/read/excerpt.hpp"

#include <algorithm>
#include <cmath>

#include "include/vpipe/io/sei.hpp"
#include "io/base/notes.hpp"
#include "io/base/time.hpp"
#include "io/read/carried_sei.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

std::optional<std::int64_t> frames_in_excerpt(std::optional<std::int64_t> whole, AVRational rate,
                                              const ReaderOptions& options) {
  const auto frames_in = [&](double seconds) {
    return av_rescale_q(to_microseconds(seconds), kMicroseconds, av_inv_q(rate));
  };
  if (whole) whole = std::max<std::int64_t>(*whole - frames_in(options.start_s.value_or(0)), 0);
  if (!options.duration_s) return whole;
  return std::min(whole.value_or(INT64_MAX), frames_in(*options.duration_s));
}

Excerpt::Excerpt(Deinterlacer& frames, const Demuxer& demuxer, const ReaderOptions& options)
    : frames_(frames),
      demuxer_(demuxer),
      start_(to_microseconds(options.start_s.value_or(0))),
      duration_(options.duration_s ? to_microseconds(*options.duration_s) : kForever) {}

AVRational Excerpt::tick() const {
  const AVRational own = demuxer_.stream().time_base;
  const AVRational period = av_inv_q(demuxer_.usual_rate());
  const bool counts_frames = !demuxer_.source().stills().empty() || av_cmp_q(own, period) > 0;
  return av_div_q(counts_frames ? period : own, {frames_.rate_factor(), 1});
}

bool Excerpt::find_first(AVFrame& frame) {
  Extras& extras = *demuxer_.extras();
  std::optional<std::int64_t> end;
  while (frames_.pull(frame)) {
    if (const auto offset = extras.first_offset(); offset && !end) {
      const double lead = -*offset - static_cast<double>(demuxer_.start_time());
      lead_ = lead > 0 && lead < extras.longest_gap() ? std::llround(lead) : 0;
    }
    end = frame.pts + duration_of(frame) + lead_;
    if (ticks(frame.pts) + ticks(lead_) < ticks(start_)) continue;
    first_ = frame.pts;
    extras.cut(start_ > 0 ? first_ : std::nullopt, duration_);
    return true;
  }
  if (!end) return false;
  throw Error(fmt::format("`start_s = {}` is past the last frame of {}, which ends at {:g} s",
                          static_cast<double>(start_) / kSecond, demuxer_.name(),
                          static_cast<double>(*end) / kSecond));
}

bool Excerpt::pull(AVFrame& frame) {
  if (ends_early_ || !(first_ ? frames_.pull(frame) : find_first(frame))) return false;
  frame.pts -= first_.value();
  ends_early_ = duration_ < kForever && frame.pts > 0 && ticks_at(frame.pts) >= ticks(duration_);
  // A pause must not make the excerpt much longer than was asked for.
  const std::int64_t period = av_rescale_q(1, av_inv_q(demuxer_.usual_rate()), kMicroseconds);
  const std::int64_t end = frame.pts + (ends_early_ ? 0 : duration_of(frame));
  end_ = end > duration_ + period ? duration_ : end;
  duration_of(frame) = end_ - frame.pts;
  return !ends_early_;
}

RateConverter::RateConverter(Excerpt& frames, std::optional<Rational> rate) : frames_(frames) {
  if (rate) rate_ = {rate->num, rate->den};
}

std::int64_t RateConverter::slot_at(std::int64_t time) const {
  return av_rescale_q(frames_.ticks_at(time), frames_.tick(), av_inv_q(rate_.value()));
}

/// Makes the next frame the one that is shown. Returns false if there is none.
bool RateConverter::advance() {
  if (shown_->buf[0] == nullptr) has_next_ = frames_.pull(*next_);
  if (!has_next_) return false;
  std::swap(shown_, next_);
  constexpr std::size_t kMostCaptionBytes = 1024 * kTripletBytes;
  const auto triplets = captions_of(*shown_);
  for (std::size_t at = 0; at < triplets.size() && captions_.size() < kMostCaptionBytes;
       at += kTripletBytes) {
    const auto triplet = triplets.subspan(at, kTripletBytes);
    if (!is_padding(triplet)) captions_.insert(captions_.end(), triplet.begin(), triplet.end());
  }
  has_next_ = frames_.pull(*next_);
  next_slot_ = slot_at(has_next_ ? next_->pts : frames_.end());
  // Even a video that is shorter than one period has a frame.
  if (!has_next_) next_slot_ = std::max<std::int64_t>(next_slot_, 1);
  return true;
}

bool RateConverter::pull(AVFrame& frame) {
  if (!rate_) return frames_.pull(frame);
  while (slot_ >= next_slot_) {
    if (!advance()) return false;
  }
  av_frame_unref(&frame);
  check(av_frame_ref(&frame, shown_.get()), "cannot repeat a frame");
  set_captions(frame, std::exchange(captions_, {}));
  frame.pts = av_rescale_q(slot_, av_inv_q(*rate_), kMicroseconds);
  duration_of(frame) = av_rescale_q(++slot_, av_inv_q(*rate_), kMicroseconds) - frame.pts;
  return true;
}

}  // namespace vpipe::io
