// What vpipe.write_video and vpipe.VideoWriter are made of.

#include "bindings/python/recording.hpp"

#include <nanobind/stl/variant.h>

#include <cmath>

#include "vpipe/error.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::python {

void FrameTimes::stamp(Frame& frame, std::optional<double> seconds) {
  const auto after = [this](std::int64_t periods) {
    return anchor_ + std::llround(static_cast<double>(periods) * period_);
  };
  if (seconds) {
    anchor_ = std::max<std::int64_t>(std::llround((*seconds - start_s_) * io::kPtsPerSecond), last_ + 1);
    periods_ = 0;
  }
  last_ = frame.pts = after(periods_++);
  frame.duration = seconds ? 0 : after(periods_) - frame.pts;
}

void Recording::begin(const io::Engine& engine, const VideoFormat& format, const Settings& settings,
                      double start_s) {
  if (!writer_) throw UsageError("the video is closed");
  if (!engine.gpus.empty()) meter_.emplace();
  encoder_.emplace(engine.open(format, settings));
  stats_.encoder = encoder_->name();
  stats_.device = encoder_->device();
  times_ = FrameTimes(format.frame_rate, start_s);
  writer_->begin(format);
}

Encoder& Recording::encoder() {
  if (!encoder_) throw UsageError("the video is closed");
  return *encoder_;
}

std::int64_t Recording::feed(const Clip& clip, std::int64_t index, std::optional<double> seconds,
                             std::chrono::microseconds limit) {
  const bool waits = limit.count() > 0;
  for (const auto end = Steady::now() + (waits ? limit : kTick); index < clip.count && Steady::now() < end;) {
    if (!encoder().full() && encoder_->wait_for_room(limit)) {
      Frame frame = clip.frame(index++);
      FrameTimes times = times_;  // A frame that is refused takes no time.
      times.stamp(frame, seconds);
      encoder_->submit(frame, {.in_place = clip.in_place});
      times_ = times;
      ++stats_.frames_in;
    } else if (!waits) {
      break;
    } else if (encoder_->full()) {
      // A libavcodec encoder can make room without giving a packet.
      write(encoder_->receive_for(std::chrono::milliseconds(1)));
    }
    collect();
  }
  return index;
}

void Recording::collect() {
  while (write(encoder().try_receive())) {
  }
}

bool Recording::drain(std::chrono::microseconds limit) {
  if (!std::exchange(is_finished_, true)) encoder().finish();
  collect();
  for (const auto end = Steady::now() + limit; !encoder_->drained() && Steady::now() < end;)
    write(encoder_->receive_for(limit));
  return encoder_->drained();
}

bool Recording::write(const std::optional<Packet>& packet) {
  if (!packet) return false;
  writer_->write(*packet);
  stats_.totals.add(*packet);
  most_clipped_ = std::max(most_clipped_, packet->stats.clipped.value_or(0));
  return true;
}

void Recording::publish(bool is_whole) {
  if (!writer_) throw UsageError("the video is closed");
  if (meter_) stats_.take_time(*meter_);
  encoder_.reset();  // The next video can have its memory while this one goes to the disk.
  stats_.file_bytes = writer_->close();
  stats_.is_complete = is_whole;
  is_whole ? writer_->publish() : writer_->publish_part();
  seconds_ = std::chrono::duration<double>(Steady::now() - start_).count();
  discard();
}

void Recording::discard() {
  encoder_.reset();
  meter_.reset();
  writer_.reset();
}

nb::dict Recording::summary() const {
  nb::dict members;
  for (const auto& [name, value] : io::summary_of(stats_, seconds_)) members[name.c_str()] = value;
  return members;
}

namespace {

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

void record_to_path(Recording* self, const nb::bytes& path, const io::WriterOptions& options,
                    std::optional<Sound> sound) {
  const std::string name = string_of(path);
  const Unlocked unlocked;  // A FIFO waits for its reader.
  new (self) Recording(name, options, std::move(sound));
}

void record_to_sink(Recording* self, const nb::callable& write, bool streamed,
                    const io::WriterOptions& options, std::optional<Sound> sound) {
  const io::Sink sink = sink_for(write, streamed);
  const Unlocked unlocked;
  new (self) Recording(sink, options, std::move(sound));
}

void sound_of_samples(Sound* self,
                      const nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>& values,
                      int rate) {
  new (self) Sound{
      io::Samples{{values.data(), values.data() + values.size()}, static_cast<int>(values.shape(1)), rate}};
}

}  // namespace

void bind_recording(nb::module_& module) {
  nb::class_<Sound>(module, "Sound")
      .def("__init__", sound_of_samples)
      .def("__init__", [](Sound* self, const nb::bytes& path) { new (self) Sound{string_of(path)}; });
  nb::class_<Recording>(module, "Recording")
      .def("__init__", record_to_path)
      .def("__init__", record_to_sink, nb::keep_alive<1, 2>())
      .def("begin", &Recording::begin, WithoutGil())
      .def(
          "feed",
          [](Recording& self, const Clip& clip, std::int64_t index, std::optional<double> seconds) {
            return self.feed(clip, index, seconds, kTick);
          },
          WithoutGil())
      .def(
          "drain", [](Recording& self) { return self.drain(kTick); }, WithoutGil())
      .def("publish", &Recording::publish, WithoutGil())
      .def("discard", &Recording::discard, WithoutGil())
      .def("summary", &Recording::summary)
      .def_prop_ro("submitted", &Recording::submitted)
      .def_prop_ro("received", &Recording::received)
      .def_prop_ro("most_clipped", &Recording::most_clipped);
}

}  // namespace vpipe::python
