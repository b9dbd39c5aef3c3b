#include "progress.hpp"

#include <spdlog/fmt/fmt.h>

#include <cmath>

namespace vpipe::tools {
namespace {

constexpr double kRedrawSeconds = 0.25;

std::string speed(std::int64_t frames, double seconds) {
  const double fps = static_cast<double>(frames) / seconds;
  return fmt::format("{:.{}f} fps", fps, fps < 100 ? 1 : 0);
}

std::string bitrate(const io::Totals& totals, Rational frame_rate) {
  const double seconds = static_cast<double>(totals.frames) * frame_rate.den / frame_rate.num;
  return fmt::format("{:.0f} kbit/s", static_cast<double>(totals.bytes) * 8 / 1000 / seconds);
}

std::string file_size(std::int64_t bytes) {
  const double kilobytes = static_cast<double>(bytes) / 1000;
  return kilobytes < 1000 ? fmt::format("{:.1f} kB", kilobytes) : fmt::format("{:.1f} MB", kilobytes / 1000);
}

std::string gpu_busy(const io::Totals& totals) {
  const auto utilization = totals.gpu_utilization();
  return utilization ? fmt::format(", GPU busy {:.0f}%", *utilization * 100) : "";
}

std::string time_left(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return fmt::format(", {}:{:02} left", whole / 60, whole % 60);
}

}  // namespace

Progress::Progress(Rational frame_rate, std::optional<std::int64_t> expected_frames)
    : frame_rate_(frame_rate), expected_frames_(expected_frames) {}

void Progress::update(const io::Totals& totals) {
  if (!visible_) return;
  const double seconds = clock_.seconds();
  if (seconds < next_draw_s_) return;
  next_draw_s_ = seconds + kRedrawSeconds;

  const std::int64_t remaining = expected_frames_.value_or(0) - totals.frames;
  const bool knows_end = remaining >= 0;
  show_status(fmt::format(
      "frame {}{}, {}, {}{}{}", totals.frames, knows_end ? fmt::format("/{}", *expected_frames_) : "",
      speed(totals.frames, seconds), bitrate(totals, frame_rate_), gpu_busy(totals),
      knows_end ? time_left(seconds * static_cast<double>(remaining) / static_cast<double>(totals.frames))
                : ""));
}

std::string closing_summary(const io::Totals& totals, const VideoFormat& format, double seconds) {
  const auto psnr = totals.psnr_y.value();
  return fmt::format("{} frame{} of {}x{} in {:.2f} s ({}): {}, {}{}{}", totals.frames,
                     totals.frames == 1 ? "" : "s", format.width, format.height, seconds,
                     speed(totals.frames, seconds), file_size(totals.bytes),
                     bitrate(totals, format.frame_rate), psnr ? fmt::format(", PSNR-Y {:.2f} dB", *psnr) : "",
                     gpu_busy(totals));
}

}  // namespace vpipe::tools
