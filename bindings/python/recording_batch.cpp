// What vpipe.write_videos and vpipe.BatchWriter are made of.

#include <algorithm>
#include <map>

#include "bindings/python/recording.hpp"
#include "bindings/python/thread_pool.hpp"
#include "vpipe/error.hpp"

namespace vpipe::python {
namespace {

/// Many videos, each known by a number of the caller's. Frames are submitted on the caller's thread, because
/// its CUDA stream and context may mean nothing on another. Files are opened and published on a few others.
/// A video that fails is dropped, and the rest go on. One thread at a time may call it.
class RecordingBatch {
 public:
  RecordingBatch(io::Engine engine, Settings settings)
      : engine_(std::move(engine)), settings_(std::move(settings)) {}

  void begin(std::int64_t number, const nb::bytes& path, const io::WriterOptions& options,
             std::optional<Sound> sound, const VideoFormat& format, double start_s) {
    Video& video = videos_[number];
    video.first_step = steps_;
    video.task = threads().openers.run(
        [this, &video, name = string_of(path), options, sound = std::move(sound), format, start_s]() mutable {
          video.recording.emplace(name, options, std::move(sound));
          video.recording->release_descriptor();
          video.recording->begin(engine_, format, settings_, start_s);
        });
  }

  /// Queues the frames of `clip`, moved by `offset` bytes. The video must have none waiting.
  void add(std::int64_t number, const Clip& clip, std::ptrdiff_t offset, std::optional<double> seconds) {
    const auto found = videos_.find(number);
    if (found == videos_.end()) return;
    Video& video = found->second;
    video.waiting = clip.moved(offset);
    video.next = 0;
    video.seconds = seconds;
  }

  /// Queues each frame of `clip` for the video whose number has its place.
  void add_step(const std::vector<std::int64_t>& numbers, Clip clip, std::optional<double> seconds) {
    clip.count = 1;
    for (std::ptrdiff_t i = 0; i < std::ssize(numbers); ++i) add(numbers[i], clip, i * clip.stride, seconds);
  }

  void count_step() { ++steps_; }

  /// How many steps have had all their frames encoded.
  [[nodiscard]] std::int64_t steps_encoded() const {
    std::int64_t steps = steps_;
    for (const auto& [number, video] : videos_) {
      if (video.stage == Stage::encoding)
        steps = std::min(steps, video.first_step + video.recording->received());
    }
    return steps;
  }

  /// No frame follows those that are queued.
  void end(std::int64_t number, bool is_whole) {
    if (const auto found = videos_.find(number); found != videos_.end()) found->second.ends_whole = is_whole;
  }

  /// Works for at most a tick, and says whether every frame that was queued has been submitted.
  bool submit_all() {
    return work_until(
        [this] { return std::ranges::none_of(videos_, has_waiting, &Videos::value_type::second); });
  }

  /// Works for at most a tick. It says whether no more than `encoding` videos have an encoder, or are to get
  /// one, and no more than `unfinished` are left in all.
  bool reduce_to(std::size_t encoding, std::size_t unfinished) {
    return work_until(
        [&] { return videos_.size() <= unfinished && videos_.size() - publishing_ <= encoding; });
  }

  /// Works for at most a tick, and says whether every video that was given its `end` is done.
  bool finish_ending() {
    const auto is_ending = [](const Videos::value_type& each) { return each.second.ends_whole.has_value(); };
    return work_until([&] { return std::ranges::none_of(videos_, is_ending); });
  }

  /// The number, the summary and the most clipping of each video that has ended since the last call. One that
  /// failed has no summary.
  nb::list take_ended() {
    nb::list list;
    for (const auto& [number, video] : std::exchange(ended_, {})) {
      list.append(video.stage == Stage::published
                      ? nb::make_tuple(number, video.recording->summary(), video.recording->most_clipped())
                      : nb::make_tuple(number, nb::none(), 0));
    }
    return list;
  }

  /// Throws the first error since the last call.
  void throw_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// Drops the videos that are not yet published.
  void discard() {
    threads_.reset();
    videos_.clear();
  }

 private:
  enum class Stage { opening, encoding, publishing, published };

  struct Video {
    Stage stage = Stage::opening;
    std::future<void> task;  ///< Until it is done, another thread has the recording.
    std::optional<Recording> recording;
    Clip waiting{.count = 0};
    std::int64_t next = 0;  ///< The first frame of `waiting` that has not been submitted.
    std::optional<double> seconds;
    std::optional<bool> ends_whole;  ///< Unset while more frames may come.
    std::int64_t first_step = 0;
  };
  using Videos = std::map<std::int64_t, Video>;

  struct Threads {
    ThreadPool openers{4};
    /// Each spends most of its time waiting for the disk.
    ThreadPool publishers{12};
  };

  static bool has_waiting(const Video& video) { return video.next < video.waiting.count; }

  Threads& threads() {
    if (!threads_) throw UsageError("the videos are closed");
    return *threads_;
  }

  template <class Done>
  bool work_until(Done is_done) {
    constexpr std::chrono::microseconds kNap{50};
    for (const auto end = std::chrono::steady_clock::now() + kTick; !is_done();) {
      if (std::chrono::steady_clock::now() >= end) return false;
      if (!advance_all(end)) std::this_thread::sleep_for(kNap);
    }
    return true;
  }

  /// Returns whether anything happened.
  bool advance_all(std::chrono::steady_clock::time_point end) {
    bool progressed = false;
    for (auto next = videos_.begin(); next != videos_.end();) {
      const auto place = next++;
      Video& video = place->second;
      bool has_failed = false;
      try {
        if (!advance(video)) continue;
      } catch (const std::exception&) {
        if (!failure_) failure_ = std::current_exception();
        has_failed = true;
      }
      progressed = true;
      if (has_failed && video.recording) video.recording->discard();
      if (has_failed || video.stage == Stage::published) ended_.insert(videos_.extract(place));
      if (std::chrono::steady_clock::now() >= end) break;
    }
    return progressed;
  }

  bool advance(Video& video) {
    if (video.stage == Stage::encoding) return encode(video);
    if (video.task.wait_for(std::chrono::seconds()) != std::future_status::ready) return false;
    if (video.stage == Stage::publishing) --publishing_;
    video.task.get();
    video.stage = video.stage == Stage::opening ? Stage::encoding : Stage::published;
    return true;
  }

  bool encode(Video& video) {
    Recording& recording = *video.recording;
    const std::int64_t before = recording.submitted() + recording.received();
    recording.collect();
    video.next = recording.feed(video.waiting, video.next, video.seconds, {});
    const bool is_drained = video.ends_whole.has_value() && !has_waiting(video) && recording.drain({});
    recording.release_descriptor();
    if (!is_drained) return recording.submitted() + recording.received() > before;
    video.task =
        threads().publishers.run([&recording, is_whole = *video.ends_whole] { recording.publish(is_whole); });
    video.stage = Stage::publishing;
    ++publishing_;
    return true;
  }

  io::Engine engine_;
  Settings settings_;
  Videos videos_;
  Videos ended_;
  std::size_t publishing_ = 0;
  std::int64_t steps_ = 0;
  std::exception_ptr failure_;
  ProcessOwned<Threads> threads_{new Threads};  ///< They stop before the videos go.
};

}  // namespace

void bind_recording_batch(nb::module_& module) {
  module.def("require_container", [](const nb::bytes& path, const io::WriterOptions& options) {
    io::require_container(string_of(path), options);
  });
  nb::class_<RecordingBatch>(module, "RecordingBatch")
      .def(nb::init<io::Engine, Settings>())
      .def("begin", &RecordingBatch::begin)
      .def("add", &RecordingBatch::add)
      .def("add_step", &RecordingBatch::add_step)
      .def("count_step", &RecordingBatch::count_step)
      .def("steps_encoded", &RecordingBatch::steps_encoded)
      .def("end", &RecordingBatch::end)
      .def("submit_all", &RecordingBatch::submit_all, WithoutGil())
      .def("reduce_to", &RecordingBatch::reduce_to, WithoutGil())
      .def("finish_ending", &RecordingBatch::finish_ending, WithoutGil())
      .def("take_ended", &RecordingBatch::take_ended)
      .def("throw_failure", &RecordingBatch::throw_failure)
      .def("discard", &RecordingBatch::discard, WithoutGil());
}

}  // namespace vpipe::python
