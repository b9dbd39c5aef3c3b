#include "io/demux/frame_rate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace vpipe::io {
namespace {

constexpr AVRational kAssumedFrameRate{25, 1};

bool is_rate(AVRational rate) {
  return rate.num > 0 && rate.den > 0;
}

/// The median, in ticks, which reordering and a few gaps do not move.
std::optional<std::int64_t> usual_step(std::vector<std::int64_t> timestamps) {
  constexpr std::size_t kFewest = 6;
  std::erase(timestamps, AV_NOPTS_VALUE);
  if (timestamps.size() < kFewest) return std::nullopt;
  std::ranges::sort(timestamps);
  std::adjacent_difference(timestamps.begin(), timestamps.end(), timestamps.begin());
  std::sort(timestamps.begin() + 1, timestamps.end());
  const std::int64_t step = timestamps[timestamps.size() / 2];
  return step > 0 ? std::optional(step) : std::nullopt;
}

AVRational nominal_rate(AVFormatContext& context, AVStream& stream) {
  const AVRational nominal = av_guess_frame_rate(&context, &stream, nullptr);
  return is_rate(nominal) ? nominal : kAssumedFrameRate;
}

}  // namespace

// Both only ever lower the nominal rate: packets can be fields, and so come faster than frames.

AVRational average_frame_rate(AVFormatContext& context, AVStream& stream, AVRational usual) {
  // Where an index has counted the frames, their average is real. Matroska's is only a tag.
  const AVRational average = stream.avg_frame_rate;
  const bool is_real = stream.nb_frames > 1 && is_rate(average);
  return is_real && av_q2d(average) < 0.99 * av_q2d(nominal_rate(context, stream)) ? average : usual;
}

AVRational usual_frame_rate(AVFormatContext& context, AVStream& stream,
                            std::vector<std::int64_t> timestamps) {
  const AVRational nominal = nominal_rate(context, stream);
  const auto step = usual_step(std::move(timestamps));
  if (!step) return nominal;
  const double periods = static_cast<double>(*step) * av_q2d(stream.time_base) * av_q2d(nominal);
  if (periods < 1.25) return nominal;
  // FFmpeg often gives the rate of the fields. Dividing it is more exact than timestamps in milliseconds.
  if (std::abs(periods - 2) < 0.2) return av_div_q(nominal, {2, 1});
  const AVRational measured = av_d2q(av_q2d(nominal) / periods, 1 << 16);
  return is_rate(measured) ? measured : nominal;
}

}  // namespace vpipe::io
