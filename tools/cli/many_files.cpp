#include "tools/cli/many_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/cli/metrics_file.hpp"
#include "tools/cli/progress.hpp"
#include "tools/common/console.hpp"
#include "tools/common/interrupts.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/report_file.hpp"
#include "vpipe/io/stats_writer.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {
namespace {

/// The files of --stats and --summary when they are of all jobs together. One that cannot be written is given
/// up with a warning, and the jobs go on.
class SharedReports {
 public:
  explicit SharedReports(const Destinations& names) {
    if (!names.stats.empty()) stats_file_.emplace(names.stats);
    if (!names.summary.empty()) summary_file_.emplace(names.summary);
  }

  void write(int stream, const Packet& packet) {
    attempt(stats_file_, [&] {
      if (!stats_writer_) stats_writer_.emplace(*stats_file_);
      stats_writer_->write(stream, packet);
    });
  }

  void publish(const std::vector<io::JsonMember>& summary) {
    attempt(summary_file_, [&] { summary_file_->write(io::json_object(summary)); });
    for (auto* file : {&stats_file_, &summary_file_}) attempt(*file, [&] { (*file)->publish(); });
  }

  void throw_if_failed() const {
    if (failure_) throw Error(*failure_);
  }

 private:
  template <class Work>
  void attempt(std::optional<io::OutputFile>& file, Work work) {
    try {
      if (file) work();
    } catch (const Error& error) {
      file.reset();
      spdlog::warn("{}; the other outputs go on", error.what());
      if (!failure_) failure_ = error.what();
    }
  }

  std::optional<io::OutputFile> stats_file_;
  std::optional<io::OutputFile> summary_file_;
  std::optional<io::StatsWriter> stats_writer_;
  std::optional<std::string> failure_;
};

class Batch {
 public:
  Batch(const Plan& plan, const io::Workshop& workshop)
      : plan_(plan),
        workshop_(workshop),
        is_profiled_(plan.is_profiled()),
        reports_(plan.shared),
        page_(plan.shared.report, plan.reported_inputs()),
        metrics_(plan) {}

  /// Each of several threads calls it.
  void work() {
    for (std::size_t index = next_++; index < plan_.pending.size(); index = next_++) {
      const Job job = plan_.jobs.job(plan_.pending[index]);
      try {
        convert(job);
      } catch (const std::exception& error) {
        std::string reason = reason_for(error);
        const std::string input = io::shown_name(job.input);
        if (reason.find(input) == std::string::npos) reason.insert(0, input + ": ");
        spdlog::error("{}", reason);
        metrics_.fail(job);
        ++failed_;
      }
    }
  }

  /// Returns the exit status.
  int finish() {
    const double seconds = workshop_.seconds();
    const auto files = std::ssize(plan_.pending);
    done_.take_time(meter_);
    done_.is_complete &= failed_ == 0;
    metrics_.write();
    auto summary = io::summary_of(done_, seconds);
    summary.push_back({"files", files});
    summary.push_back({"files_failed", failed_.load()});
    summary.push_back({"files_skipped", plan_.jobs.size() - files});
    if (failed_ < files) {
      reports_.publish(io::with_bottleneck(summary, done_, seconds));
      page_.publish(done_, seconds);
      note_bottleneck(done_, seconds, is_profiled_);
      spdlog::info("{}; {}", closing_summary(done_, files - failed_, seconds),
                   workshop_.engine().description());
    }
    if (failed_ > 0) spdlog::error("{} of {} files failed", failed_, files);
    reports_.throw_if_failed();
    return failed_ > 0 ? 1 : 0;
  }

 private:
  void convert(const Job& job) {
    io::Transcode transcode(job, workshop_);
    transcode.open_encoder();
    const io::RunStats stats = transcode.run([&](const Packet& packet, const io::RunStats& so_far) {
      if (so_far.totals.frames == 1) page_.begin(so_far);
      page_.add(packet);
      metrics_.update(job, so_far, false);
      const std::lock_guard lock(mutex_);
      reports_.write(job.number, packet);
      progress_.show_files(finished_ + failed_, std::ssize(plan_.pending), ++frames_);
    });
    metrics_.update(job, stats, true);
    spdlog::info("{}: {}", job.outputs.video, file_summary(stats, transcode.reader().format()));
    const std::lock_guard lock(mutex_);
    done_.add(stats);
    ++finished_;
  }

  const Plan& plan_;
  const io::Workshop& workshop_;
  bool is_profiled_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::int64_t> failed_ = 0;

  std::mutex mutex_;
  SharedReports reports_;
  io::ReportFile page_;
  FileMetrics metrics_;
  TimeMeter meter_;
  Progress progress_;
  io::RunStats done_;
  std::int64_t finished_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace

void convert_many_files(const Plan& plan, io::Workshop& workshop, std::optional<int> at_once,
                        io::TraceFile& trace) {
  const io::Engine& engine = workshop.engine();
  if (workshop.options().decoding == Decoding::nvdec) io::gpu_for_nvdec(workshop.options().engine.gpu);
  engine.announce_fallback();
  const int jobs =
      std::min(at_once.value_or(workshop.usual_parallel_jobs()), static_cast<int>(plan.pending.size()));
  workshop.set_parallel_jobs(jobs);
  Batch batch(plan, workshop);
  std::vector<std::thread> workers(jobs);
  or_exit([&] {
    for (std::thread& worker : workers) worker = std::thread([&] { batch.work(); });
  });
  for (std::thread& worker : workers) worker.join();
  exit_now(or_exit([&] {
    plan.compact_manifest();
    const int status = batch.finish();
    trace.close();
    return status;
  }));
}

}  // namespace vpipe::tools
