#include "io/sync/audio_stretcher.hpp"

#include <algorithm>
#include <cmath>

namespace vpipe::io {
namespace {

constexpr const char* kCannotStretch = "cannot resample the audio";

}  // namespace

void AudioStretcher::stretch(AVFrame& frame, const AudioTiming& timing) {
  constexpr double kMostStretch = 200;
  constexpr int kDistance = 1 << 20;  // The speed is set in parts of this many samples.
  if (frame.sample_rate <= 0 || frame.nb_samples <= 0) return;
  const double sample = 1.0 * AV_TIME_BASE / frame.sample_rate;
  const auto time = frame.pts != AV_NOPTS_VALUE ? std::optional<double>(frame.pts) : std::nullopt;
  const AudioPace::Plan plan = pace_.plan({time, frame.nb_samples * sample, timing}, end_ + held());
  const double stretch = std::clamp(plan.stretch, 1 / kMostStretch, kMostStretch);
  prepare(frame, stretch);
  if (plan.leap_to) end_ = *plan.leap_to - held();
  const auto extra_samples = static_cast<int>(std::lround(kDistance * (1 - base_ / stretch)));
  check(swr_set_compensation(resampler_.get(), extra_samples, kDistance), kCannotStretch);

  AVFrame& out = *stretched_;
  av_frame_unref(&out);
  copy_audio_format(frame, out);
  out.nb_samples = 2 * swr_get_out_samples(resampler_.get(), frame.nb_samples);
  check(av_frame_get_buffer(&out, 0), kCannotStretch);
  out.nb_samples = swr_convert(resampler_.get(), out.extended_data, out.nb_samples,
                               const_cast<const std::uint8_t**>(frame.extended_data), frame.nb_samples);
  check(out.nb_samples, kCannotStretch);
  out.pts = std::llround(end_);
  end_ += out.nb_samples * sample;
  av_frame_unref(&frame);
  av_frame_move_ref(&frame, &out);
}

/// Opens a new resampler if the format has changed or `stretch` is far from `base_`. The old filter would
/// then let aliases through, or dull the sound.
void AudioStretcher::prepare(AVFrame& frame, double stretch) {
  constexpr double kFarFromBase = 0.25;
  const std::string format = channel_layout_text(frame) + " " + std::to_string(frame.format) + " " +
                             std::to_string(frame.sample_rate);
  if (resampler_ && format == format_ && std::abs(stretch / base_ - 1) < kFarFromBase) return;
  const std::int64_t true_rate =
      std::abs(stretch - 1) < kFarFromBase ? frame.sample_rate : std::llround(frame.sample_rate / stretch);
  resampler_.reset();
  auto resampler = own(swr_alloc());
  check(swr_config_frame(resampler.get(), &frame, &frame), kCannotStretch);
  av_opt_set_int(resampler.get(), "in_sample_rate", true_rate, 0);
  av_opt_set_int(resampler.get(), "flags", SWR_FLAG_RESAMPLE,
                 0);  // Otherwise it would restart at the first compensation.
  check(swr_init(resampler.get()), kCannotStretch);
  resampler_ = std::move(resampler);
  format_ = format;
  base_ = static_cast<double>(frame.sample_rate) / static_cast<double>(true_rate);
}

/// How long the samples in the resampler's filter will last.
double AudioStretcher::held() const {
  return resampler_ ? static_cast<double>(swr_get_delay(resampler_.get(), AV_TIME_BASE)) : 0;
}

}  // namespace vpipe::io
