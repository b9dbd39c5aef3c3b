#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tools/cli/jobs.hpp"
#include "vpipe/io/feed.hpp"

namespace vpipe::tools {

/// Writes --metrics. A thread of its own replaces the file each second, so that a slow or full disk holds up
/// nothing.
class MetricsFile {
 public:
  using Statuses = std::function<std::vector<io::FeedStatus>()>;

  /// With an empty `path` it does nothing. Throws `Error` if that cannot be written.
  MetricsFile(std::string path, Statuses statuses);

  void start();
  /// Any thread may call it. It gives up if an earlier write hangs.
  void write();

 private:
  std::string path_;
  Statuses statuses_;
  std::timed_mutex mutex_;
  bool is_failing_ = false;
  std::jthread thread_;
};

/// Writes --metrics for a run of files, each of which counts as a feed from its first packet on. Any thread
/// may call it.
class FileMetrics {
 public:
  explicit FileMetrics(const Plan& plan);

  void update(const Job& job, const io::RunStats& stats, bool has_ended);
  void fail(const Job& job);
  void write() { file_.write(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::vector<io::FeedStatus> statuses_;  ///< Empty if no file was asked for.
  std::vector<Clock::time_point> starts_;
  MetricsFile file_;
};

}  // namespace vpipe::tools
