#include "vpipe/io/transcode.hpp"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include "io/base/bounded_queue.hpp"
#include "io/base/text.hpp"
#include "io/files/still_names.hpp"
#include "io/run/encode_loop.hpp"
#include "io/run/job_log.hpp"
#include "io/run/job_site.hpp"
#include "io/run/ladder.hpp"
#include "io/run/outputs.hpp"
#include "io/run/thumbnail.hpp"
#include "io/run/workshop.hpp"
#include "io/write/cutter.hpp"
#include "io/write/segments.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/report_file.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::io {
namespace {

/// One encoder and its files. A job has one for each rendition of its ladder, or else just one.
struct Branch {
  Branch(const Rendition* rung, const Destinations& names, const WriterOptions& options)
      : rendition(rung), outputs(names, options) {}

  const Rendition* rendition;
  Outputs outputs;
  VideoFormat format{};
  std::optional<Encoder> encoder{};
  /// Each encoder copies a frame from the host, so all but the first have a thread for that. The reader keeps
  /// the frame until they have all `taken` it.
  BoundedQueue<EncodeLoop::Input> given{1};
  BoundedQueue<bool> taken{1};
};

/// The master playlist of one of a ladder's outputs.
struct Master {
  std::optional<OutputFile> file;
  std::vector<Variant> variants;
};

/// The job's `InputGuard` must exist.
const Job& with_distinct_outputs(const Job& job, const TranscodeOptions& options) {
  std::vector outputs = media_of(job, options.writing, options.ladder);
  outputs.insert(outputs.end(),
                 {job.outputs.recon, job.outputs.stats, job.outputs.summary, job.outputs.report});
  std::erase(outputs, "");
  require_distinct_outputs({job.input}, outputs);
  return job;
}

/// Only the first rendition has statistics and a reconstruction.
std::deque<Branch> open_branches(const Job& job, const TranscodeOptions& options) {
  WriterOptions writing = options.writing;
  writing.input = job.input;
  std::deque<Branch> branches;
  if (options.ladder.empty()) branches.emplace_back(nullptr, job.outputs, writing);
  for (const Rendition& rendition : options.ladder) {
    Destinations names = branches.empty() ? job.outputs : Destinations();
    names.video.clear();
    names.more_videos = job.outputs.videos();
    for (std::string& video : names.more_videos) video = rendition_path(video, rendition, writing);
    branches.emplace_back(&rendition, names, writing);
  }
  return branches;
}

ReaderOptions reading_of_job(const Job& job, const TranscodeOptions& all, const DeviceContext& device,
                             const std::deque<Branch>& branches) {
  ReaderOptions options = all.reading;
  options.input = job.input;
  options.stills = job.stills;
  if (const std::string path = local_name(job.input);
      job.stills.empty() && !is_remote(path) && is_image_pattern(path))
    options.stills = stills_of(path, job.outputs.videos());
  if (!all.ladder.empty()) options.set_size(all.ladder.front().scaling);
  options.nvdec = device.nvdec;
  options.peers = device.peers;
  options.keep_extras = branches.front().outputs.takes_extras();
  options.writers = std::max(static_cast<int>(job.outputs.videos().size() * branches.size()), 1);
  return options;
}

}  // namespace

class Transcode::State {
 public:
  State(Job job, Workshop::State& workshop, std::shared_ptr<JobLog> job_log)
      : log(std::move(job_log)),
        job_(std::move(job)),
        options_(workshop.options),
        lease_(workshop.admit_job()),
        device_(workshop.device_of(lease_.get())),
        guard_(job_.stills.empty() ? std::vector{job_.input} : job_.stills),
        site_(with_distinct_outputs(job_, options_), options_),
        branches_(open_branches(job_, options_)),
        report_(job_.outputs.report, {job_.input}),
        reader_(open_reader()) {
    std::int64_t encoded = 0;
    for (Branch& branch : branches_) {
      Scaling scaling = branch.rendition != nullptr ? branch.rendition->scaling : Scaling();
      scaling.fit = options_.reading.fit;
      branch.format = &branch == &first() ? reader_.format() : reader_.format_for(scaling);
      encoded += std::int64_t{branch.format.width} * branch.format.height;
    }
    const Size decoded = reader_.decoded_size();
    if (lease_) lease_->set_load(std::max(std::int64_t{decoded.width} * decoded.height, encoded));
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// An encoder may be copying frames that the reader's decoder owns.
  ~State() {
    for (Branch& branch : branches_) branch.encoder.reset();
  }

  Reader& reader() { return reader_; }
  [[nodiscard]] double seconds() const { return seconds_; }

  void open_encoders() {
    const Engine& engine = device_.engine.get();
    for (Branch& branch : branches_) {
      if (branch.encoder) continue;
      const Settings settings = settings_of(branch, engine);
      const bool needs_one_gpu =
          !engine.gpus.empty() && !obstacle_to_dealing(options_.settings) && obstacle_to_dealing(settings);
      branch.encoder =
          (needs_one_gpu ? engine.on(engine.gpus.front()) : engine).open(branch.format, settings);
    }
  }

  /// The encoders are cancelled first, or they would take the reader's end for the end of the video.
  void cancel() {
    for (Branch& branch : branches_) {
      if (!branch.encoder) throw UsageError("cancel() needs an open_encoder() before it");
      branch.encoder->cancel();
      branch.given.close();
      branch.taken.close();
    }
    reader_.stop();
  }

  /// Decoding has a thread, and each encoder has one to submit and one to write, so that the slowest alone
  /// sets the pace.
  RunStats run(const Observer& observer, const EncodeLoop::FailureHandler& on_failure) {
    if (std::exchange(has_run_, true)) throw UsageError("run() was called twice");
    open_encoders();
    EncodeLoop loop([&](const std::exception& error) {
      log->fail(error.what());
      if (on_failure) on_failure(error);
      cancel();
    });
    loop.describe(first().encoder.value(), run_config());
    const TimeMeter meter;
    report_.begin(loop.stats());
    begin_outputs();
    {
      std::vector<std::jthread> threads;
      const auto start = [&](auto work) {
        threads.emplace_back([&, work] { loop.attempt([&] { log->watch(work); }); });
      };
      loop.attempt([&] {
        start([&] { feed(loop); });
        for (std::size_t i = 1; i < branches_.size(); ++i) {
          start([this, i] { feed_other(branches_[i]); });
          start([this, i] { drain_other(branches_[i]); });
        }
        drain(loop, observer);
      });
    }
    loop.throw_if_failed();
    RunStats stats = loop.stats();
    if (stats.totals.frames > 0) publish(stats, meter);  // An empty stream does not play.
    return stats;
  }

  const std::shared_ptr<JobLog> log;

 private:
  Branch& first() { return branches_.front(); }

  /// The last outputs are opened first, so that none fails after a pipe has been read.
  Reader open_reader() {
    if (!job_.outputs.thumbnail.empty()) thumbnail_.emplace(job_.outputs.thumbnail);
    for (const std::string& video : job_.outputs.videos()) {
      Master& master = masters_.emplace_back();
      if (!options_.ladder.empty() && is_playlist(video, options_.writing)) master.file.emplace(video);
    }
    site_.outputs_are_open();
    return Reader(reading_of_job(job_, options_, device_, branches_));
  }

  Settings settings_of(const Branch& branch, const Engine& engine) {
    Settings settings = options_.settings;
    if (branch.rendition != nullptr) settings = settings_for(*branch.rendition, settings);
    if (const auto& clips = options_.writing.clips; clips && !clips->length_s)
      settings.scene_clips = lengths_of(*clips);
    settings.statistics |= options_.manifest != nullptr;
    if (&branch != &first()) return settings;
    settings.statistics |= !job_.outputs.stats.empty();
    settings.reconstruction |= !job_.outputs.recon.empty();
    const bool reports = options_.feeds_a_report || !job_.outputs.report.empty();
    const bool sums_up = options_.feeds_a_summary || !job_.outputs.summary.empty();
    // With libavcodec, statistics would slow the run that these describe.
    if (engine.gpu) settings.statistics |= reports || sums_up;
    // A report shows each frame's QP, and only decoding libavcodec's packets tells what QPs it chose.
    if (!engine.gpu) settings.reconstruction |= reports;
    return settings;
  }

  void begin_outputs() {
    if (first().outputs.has_clips()) site_.begin_publishing();
    for (int first_writer = 0; Branch & branch : branches_) {
      if (options_.manifest || branch.rendition != nullptr)
        branch.outputs.set_observer(
            [&](std::size_t index, const WrittenVideo& video) { record(branch, index, video); });
      branch.outputs.begin(branch.format, reader_, first_writer);
      first_writer += static_cast<int>(masters_.size());
    }
  }

  void record(const Branch& branch, std::size_t index, const WrittenVideo& video) {
    if (masters_[index].file) masters_[index].variants.push_back({video, branch.format});
    log->add({video, branch.format, input_, branch.rendition != nullptr ? branch.rendition->name : "",
              job_.outputs.thumbnail, reader_.is_intact()});
  }

  void feed(EncodeLoop& loop) {
    const auto length = first().outputs.segment_length();
    std::int64_t segment = 0;
    bool has_given = false;
    loop.feed(first().encoder.value(), [&]() -> std::optional<EncodeLoop::Input> {
      for (std::size_t i = 1; i < branches_.size() && has_given; ++i) {
        if (!branches_[i].taken.pop()) return std::nullopt;
      }
      const auto pts = reader_.next();
      if (!pts) return std::nullopt;
      const bool cuts =
          length && std::exchange(segment, segment_of(*pts, *length)) != segment_of(*pts, *length);
      if (thumbnail_) thumbnail_->consider(reader_, first().format);
      const EncodeLoop::Input input{reader_.frame(), cuts};
      for (std::size_t i = 1; i < branches_.size(); ++i) branches_[i].given.push(input);
      has_given = true;
      return input;
    });
    for (Branch& branch : branches_) branch.given.close();
    first().encoder.value().finish();
  }

  static void feed_other(Branch& branch) {
    for (Encoder& encoder = branch.encoder.value(); const auto input = branch.given.pop();
         branch.taken.push(true))
      encoder.submit(input->frame, {.idr = input->is_idr});
    branch.encoder.value().finish();
  }

  void drain(EncodeLoop& loop, const Observer& observer) {
    const auto write = [&](const Packet& packet) {
      first().outputs.write(job_.number, packet);
      report_.add(packet);
    };
    loop.drain(first().encoder.value(), write, [&](const Packet& packet) {
      if (observer) observer(packet, loop.stats());
    });
  }

  void drain_other(Branch& branch) const {
    while (const auto packet = branch.encoder.value().receive()) branch.outputs.write(job_.number, *packet);
  }

  void publish(RunStats& stats, const TimeMeter& meter) {
    stats.decode_errors = reader_.decode_errors();
    stats.nvdec_frames = std::min(reader_.nvdec_frames(), stats.frames_in);
    for (Branch& branch : branches_) stats.file_bytes += branch.outputs.close_video();
    const std::string input = input_name(job_.input);
    if (options_.reading.strict && !reader_.is_intact()) throw Error(input + " is damaged or incomplete");
    const bool is_whole = !reader_.was_stopped();
    stats.is_complete = is_whole && reader_.is_intact();
    for (const Branch& branch : branches_) stats.is_complete &= branch.outputs.has_every_video();
    stats.take_time(meter);
    seconds_ = seconds_since(start_);

    site_.begin_publishing();
    const auto summary = with_bottleneck(summary_of(stats, seconds_), stats, seconds_);
    for (Branch& branch : branches_) branch.outputs.publish(summary, is_whole);
    publish_masters();
    if (thumbnail_) thumbnail_->publish(is_whole);
    if (stats.decode_errors > 0) spdlog::warn("decode errors in {}: {}", input, stats.decode_errors);
    report_.publish(stats, seconds_);  // The report comes last, so that its failure costs no video.
    for (const Branch& branch : branches_) branch.outputs.throw_if_failed();
    if (!is_whole) return log->fail("the run was interrupted");
    log->sync();
    site_.finish();
  }

  void publish_masters() {
    for (auto& [file, variants] : masters_) {
      if (!file || variants.size() < branches_.size()) continue;
      file->write(master_playlist(variants));
      file->publish();
    }
  }

  [[nodiscard]] RunConfig run_config() const {
    using Source = RunConfig::Source;
    return {.source = !input_.is_stored ? Source::pipe
                      : input_.is_raw   ? Source::raw_file
                                        : Source::coded_file,
            .preset = options_.settings.preset,
            .nvdec_could_decode =
                input_.suits_nvdec && options_.decoding != Decoding::nvdec && !options_.reading.strict,
            .is_batch = device_.peers > 1,
            .writes_recon = !job_.outputs.recon.empty(),
            .reword_advice = options_.reword_advice};
  }

  Job job_;
  const TranscodeOptions& options_;
  std::unique_ptr<GpuBalancer::Lease> lease_;
  const DeviceContext& device_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  InputGuard guard_;
  JobSite site_;
  std::deque<Branch> branches_;
  std::deque<Master> masters_;  ///< One for each of the job's videos.
  std::optional<Thumbnail> thumbnail_;
  ReportFile report_;
  Reader reader_;
  Reader::InputInfo input_ = reader_.input_info();
  bool has_run_ = false;
  double seconds_ = 0;
};

Transcode::Transcode(Job job, const Workshop& workshop) {
  const auto log = std::make_shared<JobLog>(job, workshop.options());
  state_ = log->watch([&] { return std::make_unique<State>(std::move(job), *workshop.state_, log); });
}

Transcode::~Transcode() = default;

Reader& Transcode::reader() {
  return state_->reader();
}

void Transcode::open_encoder() {
  state_->log->watch([&] { state_->open_encoders(); });
}

RunStats Transcode::run(const Observer& observer,
                        const std::function<void(const std::exception&)>& on_failure) {
  return state_->log->watch([&] { return state_->run(observer, on_failure); });
}

double Transcode::seconds() const {
  return state_->seconds();
}

void Transcode::cancel() {
  state_->cancel();
}

}  // namespace vpipe::io
