#include "tools/cli/metrics_file.hpp"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::tools {

MetricsFile::MetricsFile(std::string path, Statuses statuses)
    : path_(std::move(path)), statuses_(std::move(statuses)) {
  if (!path_.empty()) const io::OutputFile trial(path_);
}

void MetricsFile::start() {
  if (path_.empty()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex sleeping;
    std::condition_variable_any stopped;
    for (std::unique_lock lock(sleeping); !stop.stop_requested();) {
      write();
      stopped.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    }
  });
}

void MetricsFile::write() {
  const std::unique_lock lock(mutex_, std::chrono::milliseconds(200));
  if (path_.empty() || !lock) return;
  try {
    io::OutputFile file(path_);
    file.write(io::prometheus_text(statuses_()));
    file.publish();
    is_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(is_failing_, true)) spdlog::warn("{}; trying again", error.what());
  }
}

FileMetrics::FileMetrics(const Plan& plan)
    : statuses_(plan.metrics.empty() ? 0 : plan.jobs.size()),
      starts_(statuses_.size()),
      file_(plan.metrics, [this] {
        const std::lock_guard lock(mutex_);
        return statuses_;
      }) {
  file_.start();
}

void FileMetrics::update(const Job& job, const io::RunStats& stats, bool has_ended) {
  if (starts_.empty()) return;
  const std::lock_guard lock(mutex_);
  io::FeedStatus& status = statuses_[job.number];
  if (status.input.empty()) {
    status.input = io::shown_name(job.input);
    starts_[job.number] = Clock::now();
  }
  status.up = !has_ended;
  status.stats.totals = stats.totals;
  status.stats.frames_in = stats.totals.frames;
  if (has_ended) status.stats = stats;
  const double seconds = std::chrono::duration<double>(Clock::now() - starts_[job.number]).count();
  status.fps = status.up ? static_cast<double>(stats.totals.frames) / std::max(seconds, 1.0) : 0;
  status.bits_per_second = stats.video_seconds > 0 ? 8.0 * stats.totals.bytes / stats.video_seconds : 0;
}

void FileMetrics::fail(const Job& job) {
  const std::lock_guard lock(mutex_);
  if (!statuses_.empty()) statuses_[job.number].up = false;
}

}  // namespace vpipe::tools
