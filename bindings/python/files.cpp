// What vpipe.transcode is made of.

#include <nanobind/stl/variant.h>

#include "bindings/python/shared_encoder.hpp"
#include "vpipe/io/stills.hpp"
#include "vpipe/io/summary.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::python {
namespace {

nb::dict summary_dict(const io::RunStats& stats, double seconds) {
  nb::dict summary;
  for (const auto& [name, value] : io::summary_of(stats, seconds)) summary[name.c_str()] = value;
  return summary;
}

/// A transcode that another thread may cancel, even before it has begun.
class Transcoding {
 public:
  /// `names` are those of the input and of the `Destinations`.
  Transcoding(const std::vector<nb::bytes>& names, const std::vector<nb::bytes>& stills,
              io::TranscodeOptions options)
      : job_{0,
             string_of(names.at(0)),
             {string_of(names.at(1)), string_of(names.at(2)), string_of(names.at(3))}},
        options_(std::move(options)) {
    for (const nb::bytes& still : stills) job_.stills.push_back(string_of(still));
    if (!job_.stills.empty()) job_.input = io::glob_like(job_.stills.front());
  }

  nb::dict run() {
    const auto [stats, seconds] = without_gil([&] {
      const io::Workshop workshop(options_);
      io::Transcode transcode(job_, workshop);
      transcode.open_encoder();
      const std::shared_ptr<void> forget(nullptr, [this](void*) { set_running(nullptr); });
      if (!set_running(&transcode)) throw Error("the transcode was cancelled");
      const io::RunStats done = transcode.run();
      return std::pair(done, workshop.seconds());
    });
    return summary_dict(stats, seconds);
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    is_cancelled_ = true;
    if (running_ != nullptr) running_->cancel();
  }

 private:
  bool set_running(io::Transcode* transcode) {
    const std::lock_guard lock(mutex_);
    running_ = transcode;
    return !is_cancelled_;
  }

  io::Job job_;
  io::TranscodeOptions options_;
  std::mutex mutex_;
  io::Transcode* running_ = nullptr;
  bool is_cancelled_ = false;
};

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<io::WriterOptions>(module, "WriterOptions")
      .def(nb::init<std::string, io::Audio>())
      .def_rw("metadata", &io::WriterOptions::metadata)
      .def_rw("tags", &io::WriterOptions::tags)
      .def_rw("segment_s", &io::WriterOptions::segment_s);
  nb::enum_<io::Deinterlacing>(module, "Deinterlacing")
      .value("frames", io::Deinterlacing::frames)
      .value("fields", io::Deinterlacing::fields);
  nb::class_<io::ReaderOptions>(module, "ReaderOptions")
      .def("__init__",
           [](io::ReaderOptions* self, std::optional<std::int64_t> frames, int width, int height,
              bool deinterlace, std::optional<Rational> rate) {
             new (self) io::ReaderOptions{.max_frames = frames,
                                          .size = {width, height},
                                          .deinterlace = deinterlace,
                                          .frame_rate = rate};
           })
      .def_rw("deinterlacing", &io::ReaderOptions::deinterlacing)
      .def_rw("hdr", &io::ReaderOptions::hdr)
      .def_rw("background", &io::ReaderOptions::background)
      .def_rw("strict", &io::ReaderOptions::strict);
  nb::class_<io::TranscodeOptions>(module, "TranscodeOptions")
      .def(nb::init<io::EngineOptions, Settings, io::ReaderOptions, io::Decoding, io::WriterOptions>());
  nb::class_<Transcoding>(module, "Transcoding")
      .def(nb::init<const std::vector<nb::bytes>&, const std::vector<nb::bytes>&, io::TranscodeOptions>())
      .def("run", &Transcoding::run)
      .def("cancel", &Transcoding::cancel, WithoutGil());
}

}  // namespace vpipe::python
