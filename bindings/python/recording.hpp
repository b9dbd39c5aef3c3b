#pragma once

#include <unistd.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "bindings/python/native.hpp"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::python {

/// Deletes nothing in a forked child, whose files are its parent's and whose threads are gone.
struct DeleteUnlessForked {
  pid_t owner = getpid();

  template <class T>
  void operator()(T* object) const {
    if (getpid() == owner) delete object;
  }
};

template <class T>
using ProcessOwned = std::unique_ptr<T, DeleteUnlessForked>;

/// Samples, or the name of a file that has them.
struct Sound {
  std::variant<io::Samples, std::string> source;
};

/// Gives a video's frames their timestamps, which start at 0.
class FrameTimes {
 public:
  /// `start_s` is the first frame's time on the caller's clock.
  FrameTimes(Rational rate, double start_s)
      : period_(1.0 * io::kPtsPerSecond * rate.den / rate.num), start_s_(start_s) {}

  /// `seconds` is on that clock. Without it, the frame comes one period after the last.
  void stamp(Frame& frame, std::optional<double> seconds);

 private:
  double period_;
  double start_s_;
  std::int64_t anchor_ = 0;   ///< The timestamp of the last frame that had a time.
  std::int64_t periods_ = 0;  ///< From there to the next frame.
  std::int64_t last_ = -1;
};

/// Runs one video's frames through an encoder into a writer. Python sees neither the single frames nor the
/// packets, since beside a busy thread each return to it costs the GIL's 5 ms. Call it without the GIL, from
/// one thread at a time.
class Recording {
 public:
  /// `output` is a path or a sink.
  template <class Output>
  Recording(const Output& output, const io::WriterOptions& options, std::optional<Sound> sound)
      : writer_(new io::Writer(output, options)) {
    if (sound) std::visit([this](auto& source) { writer_->add_audio(std::move(source)); }, sound->source);
  }

  /// Opens the encoder. If that throws, it may be called again. See `FrameTimes` for `start_s`.
  void begin(const io::Engine& engine, const VideoFormat& format, const Settings& settings, double start_s);

  /// Submits frames from `index` on, for about `limit` or until there is no room by then, and returns the
  /// next one's index. `seconds` is the time of a clip that has one frame.
  std::int64_t feed(const Clip& clip, std::int64_t index, std::optional<double> seconds,
                    std::chrono::microseconds limit);

  /// Writes the packets that are ready.
  void collect();

  /// No frame follows. Writes packets for about `limit`, and says whether those were the last.
  bool drain(std::chrono::microseconds limit);

  /// Call it once it is drained. See `io::Writer::publish_part` for a video that is not whole.
  void publish(bool is_whole);

  /// Drops the encoder, and the output unless that was published. Only the figures are left.
  void discard();

  void release_descriptor() { writer_->release_descriptor(); }
  [[nodiscard]] std::int64_t submitted() const { return stats_.frames_in; }
  [[nodiscard]] std::int64_t received() const { return stats_.totals.frames; }
  /// The highest `FrameStats::clipped` so far.
  [[nodiscard]] double most_clipped() const { return most_clipped_; }
  /// Call it with the GIL, after `publish`.
  [[nodiscard]] nb::dict summary() const;

 private:
  using Steady = std::chrono::steady_clock;

  [[nodiscard]] Encoder& encoder();
  bool write(const std::optional<Packet>& packet);

  Steady::time_point start_ = Steady::now();
  ProcessOwned<io::Writer> writer_;
  std::optional<Encoder> encoder_;
  std::optional<TimeMeter> meter_;  ///< Only the utilization of several GPUs needs it.
  FrameTimes times_{{1, 1}, 0};
  bool is_finished_ = false;
  io::RunStats stats_;
  double most_clipped_ = 0;
  double seconds_ = 0;
};

}  // namespace vpipe::python
