#include "tools/bench/report_files.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::tools {
namespace {

const BenchOptions& checked(const BenchOptions& options) {
  std::vector names{options.output, options.stats, options.trace, options.report};
  if (std::ranges::count(names, "-") > 0)
    throw UsageError("standard output carries the results, so --stats, --trace and --report need files");
  std::erase(names, "");
  const io::InputGuard guard({options.input});
  io::require_distinct_outputs({options.input}, names);
  io::require_no_video_at(options.stats);
  return options;
}

}  // namespace

ReportFiles::ReportFiles(const BenchOptions& options)
    : report_(checked(options).report, std::vector(options.streams, options.input)), trace_(options.trace) {
  if (options.stats.empty()) return;
  stats_.emplace(options.stats);
  stats_writer_.emplace(sink_);
}

void ReportFiles::begin(const io::RunStats& run, Rational frame_rate) {
  report_.begin(run);
  frame_ticks_ = static_cast<double>(io::kPtsPerSecond) * frame_rate.den / frame_rate.num;
}

void ReportFiles::add(int stream, const Packet& packet) {
  Packet timed = packet;
  timed.pts = std::llround(static_cast<double>(packet.pts) * frame_ticks_);
  timed.duration = std::llround(frame_ticks_);
  report_.add(timed);
  if (!stats_) return;
  const std::lock_guard lock(mutex_);
  stats_writer_->write(stream, timed);
}

void ReportFiles::keep(std::span<const std::uint8_t> row) {
  constexpr std::size_t kWrittenAtOnce = 32 << 10;
  rows_.append(row.begin(), row.end());
  if (rows_.size() < kWrittenAtOnce) return;
  stats_->write(rows_);
  rows_.clear();
}

void ReportFiles::publish(const io::RunStats& stats, double seconds) {
  if (stats_) stats_->write(std::exchange(rows_, {}));
  if (stats_) stats_->publish();
  report_.publish(stats, seconds);
  trace_.close();
}

}  // namespace vpipe::tools
