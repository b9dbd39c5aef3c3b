#include "tools/cli/one_file.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <filesystem>

#include "tools/cli/metrics_file.hpp"
#include "tools/cli/progress.hpp"
#include "tools/common/console.hpp"
#include "tools/common/interrupts.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::tools {
namespace {

/// What a pipe or the network gave cannot be had again.
bool is_fleeting(const std::string& input) {
  std::error_code ignored;
  return input == "-" || io::is_remote(input) || std::filesystem::is_other(input, ignored);
}

void run(io::Transcode& transcode, const Plan& plan, const io::Workshop& workshop, FileMetrics& metrics) {
  const Job job = plan.jobs.job(0);
  io::Reader& reader = transcode.reader();
  transcode.open_encoder();
  const io::Engine& engine = workshop.engine();
  engine.announce_fallback();

  Progress progress;
  const auto stop = [&] {
    spdlog::info("interrupted: finishing the frames already read; interrupt again to drop them all");
    reader.stop();
  };
  const GracefulStop on_interrupt(stop, is_fleeting(job.input));
  const io::RunStats stats = transcode.run(
      [&](const Packet& /*packet*/, const io::RunStats& so_far) {
        metrics.update(job, so_far, false);
        progress.show_file(so_far, is_interrupted() ? std::nullopt : reader.expected_frames());
      },
      exit_with);
  metrics.update(job, stats, true);
  metrics.write();
  if (stats.totals.frames == 0) return;
  note_bottleneck(stats, transcode.seconds(), plan.is_profiled());
  spdlog::info("{}; {}", closing_summary(stats, reader.format(), workshop.seconds()), engine.description());
}

}  // namespace

void prepare_for_one_file(const std::string& input) {
  // One hardware queue in place of eight starts and stops 80 ms sooner, and lets fewer kernels overlap.
  constexpr std::uintmax_t kSmallFile = 16 << 20;
  if (std::error_code error; std::filesystem::file_size(input, error) < kSmallFile) {
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  }
}

void convert_one_file(const Plan& plan, const io::Workshop& workshop, io::TraceFile& trace) {
  io::Transcode transcode(plan.jobs.job(0), workshop);
  FileMetrics metrics(plan);
  or_exit([&] { run(transcode, plan, workshop, metrics); });
  plan.compact_manifest();
  trace.close();
  exit_now(0);
}

}  // namespace vpipe::tools
