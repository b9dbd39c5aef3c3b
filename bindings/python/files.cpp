// What vpipe.write_video and vpipe.transcode are made of.

#include <nanobind/stl/variant.h>

#include <cmath>

#include "bindings/python/shared_encoder.hpp"
#include "vpipe/io/stills.hpp"
#include "vpipe/io/summary.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::python {
namespace {

using Steady = std::chrono::steady_clock;

nb::dict summary_dict(const io::RunStats& stats, double seconds) {
  nb::dict summary;
  for (const auto& [name, value] : io::summary_of(stats, seconds)) summary[name.c_str()] = value;
  return summary;
}

/// It runs on a thread of Python's that has released the GIL.
io::Sink sink_for(nb::handle write, bool streamed) {
  const auto call = [write](std::span<const std::uint8_t> bytes) {
    std::exception_ptr error;
    or_sleep_through_exit([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      PyObject* copy =
          PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
      PyObject* result = copy != nullptr ? PyObject_CallFunctionObjArgs(write.ptr(), copy, nullptr) : nullptr;
      if (result == nullptr) error = std::make_exception_ptr(nb::python_error());
      Py_XDECREF(result);
      Py_XDECREF(copy);
      PyGILState_Release(state);
    });
    if (error) std::rethrow_exception(error);
  };
  return {call, streamed};
}

/// Runs frames through an encoder into a writer. Python sees neither the single frames nor the packets, since
/// beside a busy thread each return to it costs the GIL's 5 ms.
class Recording {
 public:
  Recording(const nb::bytes& path, const io::WriterOptions& options) {
    const std::string name = string_of(path);
    const Unlocked unlocked;  // A FIFO waits for its reader.
    writer_.emplace(name, options);
  }

  Recording(nb::callable write, bool streamed, const io::WriterOptions& options)
      : write_(std::move(write)), writer_(std::in_place, sink_for(write_, streamed), options) {}

  io::Writer& writer() { return writer_.value(); }
  void discard() { writer_.reset(); }

  /// Submits frames from `index` on for a tick, and returns the next one's.
  std::int64_t feed(SharedEncoder& shared, const Clip& clip, std::int64_t index) {
    return shared.use([&](Encoder& encoder) {
      if (!std::exchange(has_begun_, true)) writer().begin(shared.format());
      for (const auto end = Steady::now() + kTick; index < clip.count && Steady::now() < end;) {
        if (encoder.full()) {
          // A libavcodec encoder can make room without giving a packet.
          write(shared, encoder.receive_for(std::chrono::milliseconds(1)));
        } else if (encoder.wait_for_room(kTick)) {
          encoder.submit(timed(clip.frame(index++), shared.submitted++, shared.format().frame_rate));
          while (write(shared, encoder.try_receive())) {
          }
        }
      }
      return index;
    });
  }

  /// No frame follows. Writes packets for a tick, and says whether those were the last.
  bool drain(SharedEncoder& shared) {
    return shared.use([&](Encoder& encoder) {
      encoder.finish();
      for (const auto end = Steady::now() + kTick; !encoder.drained() && Steady::now() < end;)
        write(shared, encoder.receive_for(kTick));
      stats.frames_in = shared.submitted;
      stats.encoder = encoder.name();
      stats.device = encoder.device();
      stats.take_time(meter_);
      return encoder.drained();
    });
  }

  void publish() {
    stats.file_bytes = writer().close();
    writer().publish();
  }

  io::RunStats stats;
  double most_clipped = 0;

 private:
  static Frame timed(Frame frame, std::int64_t number, Rational rate) {
    const double period = 1.0 * io::kPtsPerSecond * rate.den / rate.num;
    frame.pts = std::llround(static_cast<double>(number) * period);
    frame.duration = std::llround(static_cast<double>(number + 1) * period) - frame.pts;
    return frame;
  }

  bool write(SharedEncoder& shared, const std::optional<Packet>& packet) {
    if (!packet) return false;
    ++shared.received;
    writer().write(*packet);
    stats.totals.add(*packet);
    most_clipped = std::max(most_clipped, packet->stats.clipped.value_or(0));
    return true;
  }

  nb::object write_;
  std::optional<io::Writer> writer_;
  TimeMeter meter_;
  bool has_begun_ = false;
};

void add_samples(Recording& self,
                 const nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>& values,
                 int rate) {
  const Unlocked unlocked;
  self.writer().add_audio(
      io::Samples{{values.data(), values.data() + values.size()}, static_cast<int>(values.shape(1)), rate});
}

void add_sound_file(Recording& self, const nb::bytes& path) {
  const std::string name = string_of(path);
  const Unlocked unlocked;
  self.writer().add_audio(name);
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
      .def_rw("segment_s", &io::WriterOptions::segment_s);
  nb::class_<Recording>(module, "Recording")
      .def(nb::init<const nb::bytes&, const io::WriterOptions&>())
      .def(nb::init<const nb::callable&, bool, const io::WriterOptions&>())
      .def("add_samples", add_samples)
      .def("add_sound_file", add_sound_file)
      .def("feed", &Recording::feed, WithoutGil())
      .def("drain", &Recording::drain, WithoutGil())
      .def("publish", &Recording::publish, WithoutGil())
      .def("discard", &Recording::discard, WithoutGil())
      .def("summary", [](const Recording& self, double seconds) { return summary_dict(self.stats, seconds); })
      .def_ro("most_clipped", &Recording::most_clipped);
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
