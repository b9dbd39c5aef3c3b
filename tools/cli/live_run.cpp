#include "tools/cli/live_run.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>

#include "tools/cli/live_inputs.hpp"
#include "tools/cli/live_stats.hpp"
#include "tools/cli/metrics_file.hpp"
#include "tools/cli/progress.hpp"
#include "tools/common/console.hpp"
#include "tools/common/engine.hpp"
#include "tools/common/flag_names.hpp"
#include "tools/common/interrupts.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/feed.hpp"
#include "vpipe/io/report_file.hpp"
#include "vpipe/io/summary.hpp"
#include "vpipe/io/y4m_writer.hpp"

namespace vpipe::tools {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

/// A feed that has not finished by then is held up by something that will not end. Its files play as they
/// are.
constexpr auto kLongestFinish = 650ms;
constexpr double kLiveGpuTimeoutS = 10;

/// A job's feed, and what is written of it beside the video.
struct Camera {
  std::optional<io::OutputFile> recon_file;
  std::optional<io::Y4mWriter> recon;
  std::optional<LiveStats> own_stats;
  std::optional<io::OutputFile> summary;
  std::optional<io::ReportFile> report;
  std::optional<io::Feed> feed;
  Standard codec = Standard::h264;
  bool was_reported = false;
};

io::RunStats stats_of(const std::vector<io::FeedStatus>& feeds, const TimeMeter& meter) {
  io::RunStats all;
  for (const io::FeedStatus& feed : feeds) {
    if (feed.format) all.add(feed.stats);
    if (!feed.format) all.is_complete = false;
  }
  all.take_time(meter);
  all.config.reword_advice = with_flags;
  return all;
}

std::vector<io::JsonMember> live_summary(const std::vector<io::FeedStatus>& feeds, const io::RunStats& stats,
                                         double seconds) {
  std::int64_t reconnects = 0;
  std::int64_t missed = 0;
  for (const io::FeedStatus& feed : feeds) {
    reconnects += feed.reconnects;
    for (const io::OutputStatus& output : feed.outputs) missed += output.frames_dropped;
  }
  auto members = io::summary_of(stats, seconds);
  members.push_back({"reconnects", reconnects});
  members.push_back({"output_frames_dropped", missed});
  return io::with_bottleneck(members, stats, seconds);
}

class LiveRun {
 public:
  LiveRun(const Plan& plan, io::Station& station)
      : station_(station),
        is_profiled_(plan.is_profiled()),
        has_shared_report_(!plan.shared.report.empty()),
        report_(plan.shared.report, plan.reported_inputs()),
        trace_(plan.trace),
        metrics_(plan.metrics, [this] { return statuses(); }) {
    if (!plan.shared.stats.empty()) stats_.emplace(plan.shared.stats);
    if (!plan.shared.summary.empty()) summary_.emplace(plan.shared.summary);
  }

  void add(const Job& job, const VpipeOptions& options, io::FeedInput input) {
    Camera& camera = cameras_.emplace_back();
    camera.codec = options.settings.codec;
    const Destinations& names = job.outputs;
    if (!names.recon.empty()) camera.recon_file.emplace(names.recon);
    if (!names.stats.empty()) camera.own_stats.emplace(names.stats);
    if (!names.summary.empty()) camera.summary.emplace(names.summary);
    camera.report.emplace(names.report, std::vector{job.input});
    const bool paced = is_paced(options, input);
    for (io::ReportFile* report : {&report_, &*camera.report}) report->begin(planned_stats(options, paced));
    io::FeedOptions feed = feed_options(job, options, paced);
    const bool is_stored = summary_ || camera.summary || has_shared_report_ || !names.report.empty();
    // With libavcodec, statistics would slow the run that a summary or a report describes.
    feed.settings.statistics |= is_stored && station_.engines().front().gpu;
    feed.on_format = [&](const VideoFormat& format) {
      if (camera.recon_file) camera.recon.emplace(*camera.recon_file, format);
    };
    feed.on_packet = [&, number = job.number](const Packet& packet) {
      if (camera.recon) camera.recon->write(packet.stats.frame, packet.reconstruction.value());
      if (auto& stats = camera.own_stats ? camera.own_stats : stats_) stats->write(number, packet);
      camera.report->add(packet);
      report_.add(packet);
    };
    feed.on_end = [this] { wake(false); };
    camera.feed.emplace(station_, std::move(input), std::move(feed));
  }

  /// Any thread may call it.
  void wake(bool stops) {
    const std::lock_guard lock(mutex_);
    is_woken_ = true;
    if (stops) stops_ = true;
    woken_.notify_all();
  }

  /// Returns the exit status.
  int run() {
    metrics_.start();
    for (Progress progress; !stops_ && goes_on(); sleep()) {
      if (shows_status()) progress.show_feeds(statuses());
    }
    for (Camera& camera : cameras_) camera.feed->stop();
    const auto deadline = SteadyClock::now() + kLongestFinish;
    for (Camera& camera : cameras_) {
      std::ignore = camera.feed->wait_for(
          std::chrono::duration_cast<std::chrono::microseconds>(deadline - SteadyClock::now()));
    }
    const bool failed_before = has_failed_;
    goes_on();
    publish_reports();
    // A camera that failed long ago is no reason for a service that is being stopped to count as failed.
    return gpu_failed_ || (has_failed_ && !(stops_ && failed_before)) ? 1 : 0;
  }

 private:
  [[nodiscard]] static io::FeedOptions feed_options(const Job& job, const VpipeOptions& options,
                                                    bool is_paced) {
    io::FeedOptions feed{.outputs = job.outputs.videos(),
                         .publishing = options.publishing,
                         .settings = options.settings,
                         .audio = options.writing.audio != io::Audio::none,
                         .nvdec = options.decoding == Decoding::nvdec,
                         .timestamp = options.timestamp};
    feed.settings.low_latency |= is_paced && !options.look_ahead && feed.settings.bframes.value_or(0) == 0;
    if (!is_paced) {  // A file keeps every segment.
      feed.publishing.keep_bytes.reset();
      feed.publishing.keep_s.reset();
    }
    if (options.gop_was_given) feed.longest_gop_s.reset();
    return feed;
  }

  /// What is known of a feed before it starts.
  [[nodiscard]] io::RunStats planned_stats(const VpipeOptions& options, bool is_paced) const {
    io::RunStats stats{
        .config = {.preset = options.settings.preset, .is_paced = is_paced, .reword_advice = with_flags}};
    for (const io::Engine& engine : station_.engines()) {
      stats.encoder = engine.gpu ? "gpu" : engine.writing(options.settings.codec).name;
      stats.add_device(engine.device());
    }
    return stats;
  }

  void sleep() {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, shows_status() ? 250ms : 60s, [&] { return is_woken_; });
    is_woken_ = false;
  }

  [[nodiscard]] std::vector<io::FeedStatus> statuses() const {
    std::vector<io::FeedStatus> all;
    for (const Camera& camera : cameras_) all.push_back(camera.feed->status());
    return all;
  }

  /// Reports the feeds that have failed. A failed GPU ends the run, since only a new process can use it
  /// again.
  bool goes_on() {
    bool any_runs = false;
    for (Camera& camera : cameras_) {
      const io::FeedStatus status = camera.feed->status();
      any_runs |= !status.ended;
      if (!status.error || std::exchange(camera.was_reported, true)) continue;
      const bool is_named = cameras_.size() == 1 || status.error->find(status.input) != std::string::npos;
      if (!gpu_failed_) spdlog::error("{}", is_named ? *status.error : status.input + ": " + *status.error);
      has_failed_ = true;
      gpu_failed_ |= status.gpu_failed;
    }
    return any_runs && !gpu_failed_;
  }

  /// Publishes a summary and a report, and returns the statistics in them.
  io::RunStats publish(std::optional<io::OutputFile>& summary, io::ReportFile& report,
                       const std::vector<io::FeedStatus>& feeds, double seconds) {
    io::RunStats stats = stats_of(feeds, meter_);
    if (summary) summary->write(io::json_object(live_summary(feeds, stats, seconds)));
    if (summary) summary->publish();
    report.publish(stats, seconds);
    return stats;
  }

  void publish_reports() {
    const double seconds = clock_.seconds();
    if (stats_) stats_->close(50ms);
    const io::RunStats all = publish(summary_, report_, statuses(), seconds);
    if (cameras_.size() > 1 && all.totals.frames > 0) note_bottleneck(all, seconds, is_profiled_);
    for (Camera& camera : cameras_) {
      const io::FeedStatus status = camera.feed->status();
      if (camera.own_stats) camera.own_stats->close(50ms);
      if (status.ended && camera.recon) camera.recon_file->publish();
      const io::RunStats own = publish(camera.summary, *camera.report, {status}, seconds);
      if (own.totals.frames == 0) continue;
      // For a lone camera, the line must be the advice that its own summary and report give.
      if (cameras_.size() == 1) note_bottleneck(own, seconds, is_profiled_);
      const auto& engines = station_.engines();
      const auto engine = std::ranges::find_if(engines, [&](const io::Engine& candidate) {
        return !candidate.gpu || candidate.device() == status.stats.device;
      });
      spdlog::info("{}{}; {}", cameras_.size() > 1 ? status.input + ": " : "", feed_summary(status, seconds),
                   engine->writing(camera.codec).description());
    }
    metrics_.write();
  }

  io::Station& station_;
  bool is_profiled_;
  bool has_shared_report_;
  Stopwatch clock_;
  std::optional<LiveStats> stats_;
  std::optional<io::OutputFile> summary_;
  io::ReportFile report_;
  io::TraceFile trace_;  ///< `discard_unpublished_files` ends it, in a bounded time.
  TimeMeter meter_;
  std::list<Camera> cameras_;
  bool has_failed_ = false;
  bool gpu_failed_ = false;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
  std::atomic<bool> stops_ = false;

  MetricsFile metrics_;
};

io::Station open_station(const VpipeOptions& options) {
  const LiveStop on_interrupt([] { std::_Exit(0); });
  io::EngineOptions engine = engine_options(options);
  engine.gpu_timeout_s = kLiveGpuTimeoutS;
  return io::Station(engine, options.gpus);
}

}  // namespace

void run_live(const VpipeOptions& options, const Plan& plan, std::vector<io::FeedInput> inputs) {
  io::Station station = open_station(options);
  station.engines().front().announce_fallback();
  LiveRun run(plan, station);
  const LiveStop on_interrupt([&] { run.wake(true); });
  const int status = or_exit([&] {
    for (const int job : plan.pending)
      run.add(plan.jobs.job(job), plan.options_of(job), std::move(inputs[job]));
    return run.run();
  });
  io::discard_unpublished_files();
  std::_Exit(status);
}

}  // namespace vpipe::tools
