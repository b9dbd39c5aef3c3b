#include "vpipe/encoder.hpp"

#include <utility>

#include "codec_stage.hpp"
#include "control.hpp"
#include "pixel_layout.hpp"
#include "rate/cap_limits.hpp"
#include "stream.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

Packet packet_of(const Task& task) {
  Packet packet{.data = task.memory->packet(task),
                .pts = task.frame.pts,
                .keyframe = task.plan.idr(),
                .stats = task.stats,
                .reconstruction = task.picture,
                .dts = task.dts,
                .duration = task.frame.duration};
  packet.stats.type = task.plan.type;
  packet.stats.latency_us = microseconds(task.waiting_since - task.submitted);
  packet.stats.waits.output_us = microseconds(Clock::now() - task.waiting_since);
  return packet;
}

}  // namespace

struct Encoder::State {
  State(const VideoFormat& video, const Settings& settings, std::unique_ptr<Codec> codec)
      : format(video),
        control(Control::instance()),
        stream(codec ? cpu_backend(control->doorbell()) : gpu_backend(settings.gpu), format, settings,
               control->doorbell()) {
    if (codec) codec_stage.emplace(std::move(codec), format, settings);
    control->add(stream);
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    cancel();
    control->remove(stream);
  }

  void cancel() { stream.fail(std::make_exception_ptr(Error("the encoder was cancelled"))); }

  bool submit(Frame frame, bool wait) {
    if (borrowed) throw UsageError("a frame was submitted between borrow() and commit()");
    check_frame(frame, format);
    if (frame.format == plain_format(format)) frame.format.reset();
    const std::optional<int> slot = stream.acquire(wait);
    if (slot) stream.push(stream.memory().take(*slot, frame));
    return slot.has_value();
  }

  std::optional<Packet> receive(bool wait) {
    if (receive_error) std::rethrow_exception(receive_error);
    try {
      return codec_stage ? codec_stage->receive(stream, wait) : receive_from_backend(wait);
    } catch (...) {
      stream.fail(receive_error = std::current_exception());  // The feeder must not wait for room forever.
      throw;
    }
  }

  std::optional<Packet> receive_from_backend(bool wait) {
    if (lent != nullptr) stream.release(std::exchange(lent, nullptr));
    lent = stream.pop(wait);
    return lent != nullptr ? std::optional(packet_of(*lent)) : std::nullopt;
  }

  VideoFormat format;
  std::shared_ptr<Control> control;
  Stream stream;
  std::optional<CodecStage> codec_stage;
  std::exception_ptr receive_error;
  std::optional<MutablePicture> borrowed;
  Task* lent = nullptr;  ///< The slot that the last packet points into.
};

Encoder::Encoder(const VideoFormat& format, const Settings& settings) : Encoder(format, settings, nullptr) {}

Encoder::Encoder(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec) {
  validate(settings);
  validate(format);
  const Settings fitted = codec ? settings : fitted_to_buffer(format, settings);
  state_ = std::make_unique<State>(format, fitted, std::move(codec));
}

Encoder::Encoder(Encoder&& other) noexcept = default;
Encoder& Encoder::operator=(Encoder&& other) noexcept = default;
Encoder::~Encoder() = default;

void Encoder::submit(const Frame& frame) {
  state_->submit(frame, true);
}

bool Encoder::try_submit(const Frame& frame) {
  return state_->submit(frame, false);
}

MutablePicture Encoder::borrow() {
  const int slot = state_->stream.acquire(true).value();
  return state_->borrowed.emplace(state_->stream.memory().host_picture(slot));
}

void Encoder::commit(std::int64_t pts) {
  if (!state_->borrowed) throw UsageError("commit() needs a borrow() before it");
  state_->stream.push({.planes = as_picture(*state_->borrowed), .pts = pts});
  state_->borrowed.reset();
}

void Encoder::finish() {
  state_->borrowed.reset();
  state_->stream.finish();
}

std::optional<Packet> Encoder::receive() {
  return state_->receive(true);
}

std::optional<Packet> Encoder::try_receive() {
  return state_->receive(false);
}

void Encoder::cancel() {
  state_->cancel();
}

std::string Encoder::name() const {
  return state_->codec_stage ? state_->codec_stage->name() : "gpu";
}

std::string Encoder::device() const {
  return state_->stream.backend().name();
}

}  // namespace vpipe
