// What vpipe.transcode and vpipe.ray are made of.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/variant.h>

#include <mutex>
#include <set>

#include "bindings/python/native.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/job_list.hpp"
#include "vpipe/io/names.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::python {
namespace {

using Names = std::vector<nb::bytes>;

nb::bytes bytes_of(const std::string& name) {
  return nb::bytes(name.data(), name.size());
}

std::vector<std::string> strings_of(const Names& names) {
  std::vector<std::string> strings;
  strings.reserve(names.size());
  for (const nb::bytes& name : names) strings.push_back(string_of(name));
  return strings;
}

/// Runs jobs on the callers' threads. Another thread may cancel them, even before they have begun.
class Transcoder {
 public:
  explicit Transcoder(const io::TranscodeOptions& options) : workshop_(options) {}

  io::Workshop& workshop() { return workshop_; }

  void run(const io::Job& job) {
    io::Transcode transcode(job, workshop_);
    transcode.open_encoder();
    const std::shared_ptr<void> forget(nullptr, [&](void*) {
      const std::lock_guard lock(mutex_);
      running_.erase(&transcode);
    });
    {
      const std::lock_guard lock(mutex_);
      if (is_cancelled_) throw Error("the transcode was cancelled");
      running_.insert(&transcode);
    }
    const io::RunStats stats = transcode.run();
    const std::lock_guard lock(mutex_);
    done_.add(stats);
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    is_cancelled_ = true;
    for (io::Transcode* transcode : running_) transcode->cancel();
  }

  /// Of the jobs that have finished.
  nb::dict summary() {
    const auto members = without_gil([&] {
      const std::lock_guard lock(mutex_);
      done_.take_time(meter_);
      return io::summary_of(done_, workshop_.seconds());
    });
    nb::dict summary;
    for (const auto& [name, value] : members) summary[name.c_str()] = value;
    return summary;
  }

 private:
  io::Workshop workshop_;
  TimeMeter meter_;
  std::mutex mutex_;
  std::set<io::Transcode*> running_;
  bool is_cancelled_ = false;
  io::RunStats done_;
};

/// `names` are the list of inputs, and the patterns of the video, the thumbnail, the reconstruction and the
/// statistics.
void find_jobs(io::JobList* self, const Names& inputs, const Names& stills, const Names& names,
               bool recursive, const io::TranscodeOptions& options) {
  io::JobRequest request{.inputs = strings_of(inputs),
                         .input_list = string_of(names.at(0)),
                         .recursive = recursive,
                         .skip_existing = options.is_resumable,
                         .stills = strings_of(stills),
                         .videos = {string_of(names.at(1))},
                         .thumbnail = string_of(names.at(2)),
                         .writing = options.writing,
                         .ladder = options.ladder};
  const io::Destinations reports{.recon = string_of(names.at(3)), .stats = string_of(names.at(4))};
  const Unlocked unlocked;
  io::validate(options);
  io::JobList jobs;
  jobs.add(std::move(request));
  jobs.set_reports(reports);
  new (self) io::JobList(std::move(jobs));
}

void bind_jobs(nb::module_& module) {
  nb::class_<io::Job>(module, "Job")
      .def("__init__",
           [](io::Job* self, int number, const Names& names) {
             const std::vector<std::string> all = strings_of(names);
             new (self) io::Job{.number = number,
                                .input = all.at(0),
                                .outputs = {.video = all.at(1),
                                            .recon = all.at(3),
                                            .stats = all.at(4),
                                            .thumbnail = all.at(2)},
                                .makes_folders = true};
           })
      .def_prop_ro("names", [](const io::Job& self) {
        const io::Destinations& to = self.outputs;
        return Names{bytes_of(self.input), bytes_of(to.video), bytes_of(to.thumbnail), bytes_of(to.recon),
                     bytes_of(to.stats)};
      });
  nb::class_<io::JobList>(module, "JobList")
      .def("__init__", find_jobs)
      .def("__len__", &io::JobList::size)
      .def("job", &io::JobList::job)
      .def("shown", [](const io::JobList& self, int number) { return bytes_of(self.shown(number)); })
      .def("pending", &io::JobList::pending, WithoutGil())
      .def("require_writable",
           [](const io::JobList& self, const std::vector<int>& pending, const Names& others) {
             const std::vector<std::string> names = strings_of(others);
             without_gil([&] { self.require_writable(pending, names); });
           })
      .def("begin", &io::JobList::begin, WithoutGil());
  nb::class_<io::Manifest>(module, "Manifest")
      .def("__init__",
           [](io::Manifest* self, const nb::bytes& path) { new (self) io::Manifest(string_of(path)); })
      .def("compact", &io::Manifest::compact, WithoutGil())
      .def(
          "add_failure",
          [](io::Manifest& self, const io::Job& job, const std::string& error) {
            self.add({.source = io::shown_name(job.input), .target = job.outputs.video, .error = error});
          },
          WithoutGil());
  module.def("is_template", [](const nb::bytes& pattern) { return io::is_template(string_of(pattern)); });
  nb::class_<Transcoder>(module, "Transcoder")
      .def(nb::init<const io::TranscodeOptions&>(), WithoutGil())
      .def(
          "usual_jobs", [](Transcoder& self) { return self.workshop().usual_parallel_jobs(); }, WithoutGil())
      .def(
          "set_jobs", [](Transcoder& self, int jobs) { self.workshop().set_parallel_jobs(jobs); },
          WithoutGil())
      .def("run", &Transcoder::run, WithoutGil())
      .def("cancel", &Transcoder::cancel, WithoutGil())
      .def("summary", &Transcoder::summary);
}

void bind_reading(nb::module_& module) {
  using io::ReaderOptions;
  nb::enum_<io::Deinterlacing>(module, "Deinterlacing")
      .value("frames", io::Deinterlacing::frames)
      .value("fields", io::Deinterlacing::fields);
  nb::class_<ReaderOptions>(module, "ReaderOptions")
      .def(nb::init())
      .def("set_size", &ReaderOptions::set_size)
      .def("set_crop",
           [](ReaderOptions& self, const std::string& text) { self.crop = io::parse_region("crop", text); })
      .def_rw("max_frames", &ReaderOptions::max_frames)
      .def_rw("deinterlace", &ReaderOptions::deinterlace)
      .def_rw("deinterlacing", &ReaderOptions::deinterlacing)
      .def_rw("frame_rate", &ReaderOptions::frame_rate)
      .def_rw("bit_depth", &ReaderOptions::bit_depth)
      .def_rw("hdr", &ReaderOptions::hdr)
      .def_rw("background", &ReaderOptions::background)
      .def_rw("strict", &ReaderOptions::strict)
      .def_rw("fit", &ReaderOptions::fit)
      .def_rw("start_s", &ReaderOptions::start_s)
      .def_rw("duration_s", &ReaderOptions::duration_s)
      .def_rw("fps", &ReaderOptions::fps);
}

}  // namespace

void bind_transcode(nb::module_& module) {
  using Seconds = std::optional<double>;
  nb::class_<io::Clips>(module, "Clips").def(nb::init<Seconds, Seconds, Seconds>());
  nb::class_<io::WriterOptions>(module, "WriterOptions")
      .def(nb::init<std::string, io::Audio>())
      .def_rw("codec", &io::WriterOptions::codec)
      .def_rw("metadata", &io::WriterOptions::metadata)
      .def_rw("tags", &io::WriterOptions::tags)
      .def_rw("segment_s", &io::WriterOptions::segment_s)
      .def_rw("clips", &io::WriterOptions::clips);
  module.def("codec_implied_by", [](const nb::bytes& path, const std::string& format) {
    return io::codec_implied_by(string_of(path), format);
  });
  module.attr("SOURCE_DEPTH") = io::kSourceDepth;
  bind_reading(module);
  bind_jobs(module);
  nb::class_<io::TranscodeOptions>(module, "TranscodeOptions")
      .def(nb::init<io::EngineOptions, Settings, io::ReaderOptions, io::Decoding, io::WriterOptions>())
      .def("set_ladder", [](io::TranscodeOptions& self,
                            const std::string& text) { self.ladder = io::parse_ladder("ladder", text); })
      .def_ro("engine", &io::TranscodeOptions::engine)
      .def_rw("manifest", &io::TranscodeOptions::manifest)
      .def_rw("is_resumable", &io::TranscodeOptions::is_resumable);
}

}  // namespace vpipe::python
