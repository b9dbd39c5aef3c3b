#include "tools/cli/live_stats.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::tools {

LiveStats::LiveStats(const std::string& path) : file_(path) {}

LiveStats::~LiveStats() {
  close({});
}

void LiveStats::write(int stream, const Packet& packet) {
  const std::lock_guard lock(mutex_);
  writer_.write(stream, packet);
}

void LiveStats::keep(std::span<const std::uint8_t> row) {
  constexpr std::size_t kMostWaitingBytes = 4 << 20;
  if (rows_.size() < kMostWaitingBytes) {
    rows_.append(row.begin(), row.end());
  } else if (!std::exchange(said_loss_, true)) {
    spdlog::warn("the statistics are written too slowly, so rows are left out");
  }
}

void LiveStats::close(std::chrono::milliseconds limit) {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  closing_.notify_all();
  running_.wait_for(limit);
}

void LiveStats::run() {
  bool has_failed = false;
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    is_last = closing_.wait_for(lock, std::chrono::milliseconds(250), [&] { return closed_; });
    const std::string rows = std::exchange(rows_, {});
    lock.unlock();
    try {
      if (rows.empty()) continue;
      file_.write(has_failed ? '\n' + rows : rows);  // The failure may have cut a row short.
      file_.publish_early();
      has_failed = false;
    } catch (const Error& error) {
      if (!std::exchange(has_failed, true)) spdlog::warn("{}; its rows are left out meanwhile", error.what());
    }
  }
}

}  // namespace vpipe::tools
