#include "tools/cli/many_files.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/cli/metrics_file.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/seating.hpp"
#include "tools/cli/workshops.hpp"
#include "tools/common/console.hpp"
#include "tools/common/interrupts.hpp"
#include "vpipe/device.hpp"
#include "vpipe/io/bottleneck.hpp"

namespace vpipe::tools {
namespace {

/// Enough to keep the decoders and the GPU busy; libavcodec's encoders spread over the cores themselves.
int usual_peers(const io::Engine& engine) {
  constexpr std::size_t kGpuBytesEach = std::size_t{4} << 30;  // Over twice what 1080p takes.
  constexpr int kMostOnGpu = 5;                                // Eight gain about 3%, for 6 GB more at 1080p.
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  if (!engine.gpu) return std::clamp(cores / 4, 2, 4);
  const GpuProbe gpu = probe_gpu(*engine.gpu);
  const auto most =
      static_cast<int>(std::clamp<std::size_t>(gpu.memory_bytes / kGpuBytesEach, 2, kMostOnGpu));
  return std::min(std::max(cores / 2, gpu.decoder_engines + 2), most);
}

class Batch {
 public:
  Batch(const Plan& plan, const Workshops& workshops)
      : jobs_(plan.jobs),
        workshops_(workshops),
        seating_(workshops[0].peers, workshops.size()),
        reports_(plan.shared, {}),
        page_(plan.shared.report, plan.inputs()),
        metrics_(plan) {}

  /// Each of several threads calls it.
  void work() {
    for (std::size_t index = next_++; index < jobs_.size(); index = next_++) {
      try {
        convert(jobs_[index]);
      } catch (const std::exception& error) {
        std::string reason = reason_for(error);
        const std::string input = io::shown_name(jobs_[index].input);
        if (reason.find(input) == std::string::npos) reason.insert(0, input + ": ");
        report_error(reason);
        metrics_.fail(jobs_[index]);
        ++failed_;
      }
    }
  }

  /// Returns the exit status.
  int finish() {
    const double seconds = workshops_.whole().seconds();
    const auto files = static_cast<std::int64_t>(jobs_.size());
    done_.take_time(meter_);
    done_.is_complete &= failed_ == 0;
    metrics_.write();
    auto summary = done_.summary(seconds);
    summary.push_back({"files", files});
    summary.push_back({"files_failed", failed_.load()});
    if (failed_ < files) {
      reports_.publish(io::with_bottleneck(summary, done_, seconds));
      page_.publish(done_, seconds);
      note(io::find_bottleneck(done_, seconds).sentence);
      note(closing_summary(done_, files - failed_, seconds) + "; " +
           workshops_.whole().engine.get().description());
    }
    if (failed_ > 0) report_error(std::to_string(failed_) + " of " + std::to_string(files) + " files failed");
    reports_.throw_if_failed();
    return failed_ > 0 ? 1 : 0;
  }

 private:
  void convert(const Job& job) {
    Seating::Seat seat(seating_);
    io::Transcode transcode(job, workshops_[seat.table()]);
    const VideoFormat& format = transcode.reader().format();
    const io::Size decoded = transcode.reader().decoded_size();
    seat.fit(
        std::max(std::int64_t{decoded.width} * decoded.height, std::int64_t{format.width} * format.height));
    transcode.open_encoder();
    const io::Figures figures = transcode.run([&](const Packet& packet, const io::Figures& so_far) {
      if (so_far.totals.frames == 1) page_.begin(so_far);
      page_.add(packet);
      metrics_.update(job, so_far, false);
      const std::lock_guard lock(mutex_);
      reports_.write(job.number, packet);
      progress_.show_files(finished_ + failed_, static_cast<std::int64_t>(jobs_.size()), ++frames_);
    });
    metrics_.update(job, figures, true);
    note(job.outputs.video + ": " + file_summary(figures, format));
    const std::lock_guard lock(mutex_);
    done_.add(figures);
    ++finished_;
  }

  const std::vector<Job>& jobs_;
  const Workshops& workshops_;
  Seating seating_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::int64_t> failed_ = 0;

  std::mutex mutex_;
  io::Outputs reports_;
  io::ReportFile page_;
  FileMetrics metrics_;
  TimeMeter meter_;
  Progress progress_;
  io::Figures done_;
  std::int64_t finished_ = 0;
  std::int64_t frames_ = 0;
};

}  // namespace

void convert_many_files(const Plan& plan, io::Workshop& workshop, std::optional<int> at_once,
                        io::TraceFile& trace) {
  const io::Engine& engine = workshop.engine.get();
  if (workshop.options.decoding == Decoding::nvdec) io::gpu_for_nvdec(workshop.options.engine.gpu);
  engine.announce_fallback();
  Workshops workshops(workshop);
  workshops.share(
      std::min(at_once.value_or(workshops.size() * usual_peers(engine)), static_cast<int>(plan.jobs.size())));
  Batch batch(plan, workshops);
  std::vector<std::thread> workers(workshop.peers);
  or_exit([&] {
    for (std::thread& worker : workers) worker = std::thread([&] { batch.work(); });
  });
  for (std::thread& worker : workers) worker.join();
  exit_now(or_exit([&] {
    const int status = batch.finish();
    trace.close();
    return status;
  }));
}

}  // namespace vpipe::tools
