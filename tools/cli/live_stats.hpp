#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <string>

#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stats_writer.hpp"

namespace vpipe::tools {

/// Writes the --stats of a live run. A thread of its own writes the file under its final name, so that a full
/// or slow disk costs only rows.
class LiveStats {
 public:
  explicit LiveStats(const std::string& path);
  ~LiveStats();

  /// Any thread may call it. It never blocks.
  void write(int stream, const Packet& packet);

  /// Blocks until the rows so far are written, for at most `limit`.
  void close(std::chrono::milliseconds limit);

 private:
  void keep(std::span<const std::uint8_t> row);
  void run();

  io::OutputFile file_;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
  bool said_loss_ = false;
  std::string rows_;
  io::OutputFile sink_{io::Sink{.write = [this](auto row) { keep(row); }, .streamed = true}};
  io::StatsWriter writer_{sink_};
  std::future<void> running_ = std::async(std::launch::async, [this] { run(); });
};

}  // namespace vpipe::tools
