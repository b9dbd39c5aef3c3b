#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "tools/common/options.hpp"
#include "vpipe/io/report_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/trace_file.hpp"

namespace vpipe::tools {

/// The files of `--stats`, `--trace` and `--report`.
class ReportFiles {
 public:
  /// Throws if one cannot be written, or would overwrite another file of the run.
  explicit ReportFiles(const BenchOptions& options);

  /// Call it just before the first frame.
  void begin(const io::RunStats& run, Rational frame_rate);

  /// The packet's `pts` counts frames. Any thread may call it.
  void add(int stream, const Packet& packet);

  void publish(const io::RunStats& stats, double seconds);

 private:
  void keep(std::span<const std::uint8_t> row);

  std::mutex mutex_;
  std::optional<io::OutputFile> stats_;
  std::string rows_;  ///< A system call for each would slow the run.
  io::OutputFile sink_{io::Sink{.write = [this](auto row) { keep(row); }, .streamed = true}};
  std::optional<io::StatsWriter> stats_writer_;
  io::ReportFile report_;
  io::TraceFile trace_;
  double frame_ticks_ = 0;
};

}  // namespace vpipe::tools
