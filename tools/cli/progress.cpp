#include "tools/cli/progress.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "vpipe/device.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {
namespace {

constexpr double kRedrawSeconds = 0.25;

std::string speed(std::int64_t frames, double seconds) {
  const double fps = static_cast<double>(frames) / seconds;
  return fmt::format("{:.{}f} fps", fps, fps < 100 ? 1 : 0);
}

std::string bitrate(const io::RunStats& stats) {
  return fmt::format("{:.0f} kbit/s",
                     static_cast<double>(stats.totals.bytes) * 8 / 1000 / stats.video_seconds);
}

std::string file_size(std::int64_t bytes) {
  const double kilobytes = static_cast<double>(bytes) / 1000;
  return kilobytes < 1000 ? fmt::format("{:.1f} kB", kilobytes) : fmt::format("{:.1f} MB", kilobytes / 1000);
}

std::string gpu_busy(const io::RunStats& stats) {
  const auto utilization = stats.gpu_utilization();
  return utilization ? fmt::format(", GPU busy {:.0f}%", *utilization * 100) : "";
}

std::string time_left(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return fmt::format(", {}:{:02} left", whole / 60, whole % 60);
}

std::string counted(std::int64_t count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string frames_of(const io::RunStats& stats, const VideoFormat& format) {
  return fmt::format("{} of {}x{}", counted(stats.totals.frames, "frame"), format.width, format.height);
}

std::string size_and_quality(const io::RunStats& stats) {
  const auto psnr = stats.totals.psnr_y.value();
  return fmt::format("{}, {}{}", file_size(stats.file_bytes), bitrate(stats),
                     psnr ? fmt::format(", PSNR-Y {:.2f} dB", *psnr) : "");
}

std::string nvdec_share(const io::RunStats& stats) {
  if (stats.nvdec_frames == 0) return "";
  return fmt::format(", {}% decoded by NVDEC", 100 * stats.nvdec_frames / stats.frames_in);
}

std::string closing_line(const std::string& work, const io::RunStats& stats, double seconds) {
  return fmt::format("{} in {:.2f} s ({}): {}{}{}", work, seconds, speed(stats.totals.frames, seconds),
                     size_and_quality(stats), gpu_busy(stats), nvdec_share(stats));
}

}  // namespace

bool Progress::is_due() {
  if (!visible_ || clock_.seconds() < next_draw_s_) return false;
  next_draw_s_ = clock_.seconds() + kRedrawSeconds;
  return true;
}

void Progress::show_file(const io::RunStats& stats, std::optional<std::int64_t> expected_frames) {
  if (!is_due()) return;
  const double seconds = clock_.seconds();
  const std::int64_t frames = stats.totals.frames;
  const std::int64_t remaining = expected_frames.value_or(0) - frames;
  const bool knows_end = remaining >= 0;
  show_status(fmt::format(
      "frame {}{}, {}, {}{}{}", frames, knows_end ? fmt::format("/{}", *expected_frames) : "",
      speed(frames, seconds), bitrate(stats), gpu_busy(stats),
      knows_end ? time_left(seconds * static_cast<double>(remaining) / static_cast<double>(frames)) : ""));
}

void Progress::show_files(std::int64_t done, std::int64_t files, std::int64_t frames) {
  if (is_due())
    show_status(
        fmt::format("{}/{} files, frame {}, {}", done, files, frames, speed(frames, clock_.seconds())));
}

void Progress::show_feeds(const std::vector<io::FeedStatus>& feeds) {
  io::FeedStatus all;
  for (const io::FeedStatus& feed : feeds) {
    all.fps += feed.fps;
    all.bits_per_second += feed.bits_per_second;
    all.frames_dropped += feed.frames_dropped;
    all.latency_p50_s = std::max(all.latency_p50_s, feed.latency_p50_s);
  }
  show_status(fmt::format("{}/{} up, {:.1f} fps, {:.0f} kbit/s, latency {:.1f} ms, {} dropped",
                          std::ranges::count(feeds, true, &io::FeedStatus::up), feeds.size(), all.fps,
                          all.bits_per_second / 1000, 1000 * all.latency_p50_s.value_or(0),
                          all.frames_dropped));
}

std::string feed_summary(const io::FeedStatus& feed, double seconds) {
  std::string line = closing_summary(feed.stats, feed.format.value(), seconds) +
                     fmt::format(", {} dropped", feed.stats.frames_in - feed.stats.totals.frames);
  if (feed.reconnects > 0) line += ", " + counted(feed.reconnects, "reconnect");
  for (const io::OutputStatus& output : feed.outputs) {
    if (output.frames_dropped > 0) line += fmt::format(", {} missed {}", output.name, output.frames_dropped);
  }
  return line;
}

std::string closing_summary(const io::RunStats& stats, const VideoFormat& format, double seconds) {
  return closing_line(frames_of(stats, format), stats, seconds);
}

std::string closing_summary(const io::RunStats& stats, std::int64_t files, double seconds) {
  return closing_line(counted(files, "file") + ", " + counted(stats.totals.frames, "frame"), stats, seconds);
}

std::string file_summary(const io::RunStats& stats, const VideoFormat& format) {
  return frames_of(stats, format) + ", " + size_and_quality(stats);
}

void note_bottleneck(const io::RunStats& stats, double seconds, bool asked) {
  constexpr double kLongRunSeconds = 5;  // Nobody tunes a run that is over sooner.
  const io::Bottleneck found = io::find_bottleneck(stats, seconds);
  const bool is_emulator = found.name == "gpu" && probe_gpu().emulated;  // No advice makes that fast.
  if (asked || (seconds >= kLongRunSeconds && found.has_remedy() && !is_emulator))
    spdlog::info("{}", found.sentence);
}

}  // namespace vpipe::tools
