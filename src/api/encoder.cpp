#include "vpipe/encoder.hpp"

#include <spdlog/spdlog.h>

#include <cmath>
#include <utility>

#include "src/api/open_session.hpp"
#include "src/base/fork_guard.hpp"
#include "src/image/colorimetry.hpp"
#include "src/image/conversion.hpp"
#include "src/image/frame_checks.hpp"
#include "src/image/pixel_layout.hpp"
#include "src/pipeline/delivery.hpp"
#include "src/rate/rate_change.hpp"
#include "src/rate/vbv_limits.hpp"

namespace vpipe {

struct Encoder::State {
  State(const VideoFormat& video, const Settings& chosen, std::unique_ptr<Codec> codec)
      : format(video),
        opened(with_buffer(video, chosen)),
        settings(chosen),
        rates(bitrates_of(opened)),
        is_our_encoder(!codec),
        session(open_session(format, opened, std::move(codec))) {}

  void cancel() { session->fail(std::make_exception_ptr(Error("the encoder was cancelled"))); }

  void require_no_frame_yet(const char* call) const {
    if (session->pushed() > 0) throw UsageError(std::string(call) + " must come before the first frame");
  }

  void require_able(bool able, const char* what) const {
    if (!able) throw UsageError(session->encoder_name() + " cannot " + what);
  }

  void check(const Frame& frame, const Directions& directions) const {
    check_directions(directions, format);
    session->check(frame, directions);
    require_able((!directions.idr && !opened.scene_clips) || session->abilities().idr,
                 "be made to start an IDR picture");
    require_able(directions.qp_offsets.empty() || session->abilities().qp_offsets,
                 "take a QP map; libx264 can, unless qp is set or it is tuned for PSNR");
  }

  void warn_of_untagged_rgb(const Frame& frame) {
    const bool is_rgb = frame.format && layout_of(frame.format->pixels).model == PixelLayout::Model::rgb;
    if (!is_rgb || format.grey || frame.format->color.matrix != Color().matrix ||
        format.color.matrix != Color().matrix || std::exchange(warned_of_rgb, true))
      return;
    const int matrix = target_matrix(*frame.format, format);
    spdlog::warn(
        "RGB is converted by {}, but the stream names no matrix, so players may shift its colours: set "
        "its color.matrix to {}",
        matrix == kBt2020 ? "BT.2020" : "BT.709", matrix);
  }

  void warn_of_clipping(const FrameStats& stats) {
    const double share = stats.clipped.value_or(0);
    if (share < kHeavyClipping || std::exchange(warned_of_clipping, true)) return;
    spdlog::warn(
        "{}% of the samples of frame {} are NaN or outside its value range: is it -1 to 1, or 0 to 255?",
        std::lrint(100 * share), stats.frame);
  }

  bool wait_for_room(Clock::time_point deadline) {
    if (delivery && delivery->is_this_thread() && session->full())
      throw UsageError("the encoder is full, and its own callback cannot wait for room");
    return session->wait_for_room(deadline);
  }

  /// Moves the frame's own messages to its directions.
  void gather_sei(Frame& frame, Directions& directions) {
    if (frame.sei_count == 0) return;
    if (frame.sei == nullptr) throw UsageError("the frame's SEI messages are null");
    sei.assign(frame.sei, frame.sei + std::exchange(frame.sei_count, 0));
    sei.insert(sei.end(), directions.sei.begin(), directions.sei.end());
    directions.sei = sei;
  }

  bool submit(Frame frame, Directions directions, bool wait) {
    if (borrowed) throw UsageError("a frame was submitted between borrow() and commit()");
    check_frame(frame, format);
    gather_sei(frame, directions);
    check(frame, directions);
    warn_of_untagged_rgb(frame);
    if (frame.format && needs_no_conversion(*frame.format, format)) frame.format.reset();
    // The analysis frees input slots whatever the drainer does, so even `try_submit` waits for those.
    if (!(!wait && session->full() ? session->wait_for_room(kAtOnce) : wait_for_room(kNever))) return false;
    session->push(frame, directions, rates);
    return true;
  }

  std::optional<Packet> receive(Clock::time_point deadline) {
    if (delivery) throw UsageError("the encoder has a callback, which gets all its packets");
    auto packet = session->receive(deadline);
    if (packet) warn_of_clipping(packet->stats);
    return packet;
  }

  bool wait(Clock::time_point deadline) {
    if (!delivery) throw UsageError("wait() is for an encoder with a callback; without one, call receive()");
    if (delivery->is_this_thread()) throw UsageError("a callback cannot wait for itself");
    const bool done = delivery->wait(flushed, deadline);
    session->throw_if_failed();
    return done;
  }

  ForkGuard process;
  VideoFormat format;
  Settings opened;
  Settings settings;
  Bitrates rates;  ///< Of `settings`, with the buffer filled in.
  bool is_our_encoder;
  std::unique_ptr<Session> session;
  std::optional<Delivery> delivery;
  std::optional<MutablePicture> borrowed;
  bool warned_of_rgb = false;
  bool warned_of_clipping = false;
  std::vector<Sei> sei{};
  std::atomic<std::int64_t> flushed = 0;  ///< The frames that `wait` waits for.
};

Encoder::Encoder(const VideoFormat& format, const Settings& settings) : Encoder(format, settings, nullptr) {}

Encoder::Encoder(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec) {
  validate(format, settings);
  if (!codec) warn_of_small_buffer(format, settings);
  const Settings fitted = codec ? settings : fitted_to_buffer(format, with_preset_bframes(format, settings));
  state_ = std::make_shared<State>(format, fitted, std::move(codec));
}

Encoder::Encoder(Encoder&& other) noexcept = default;

Encoder& Encoder::operator=(Encoder&& other) noexcept {
  if (this == &other) return *this;
  close();
  state_ = std::move(other.state_);
  return *this;
}

Encoder::~Encoder() {
  close();
}

void Encoder::close() noexcept {
  if (!state_) return;
  if (state_->process.forked()) {
    // In a forked child the encoder's threads are gone and its locks may be held, so its state is leaked.
    new (std::nothrow) std::shared_ptr<State>(std::move(state_));
    return;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
  }
  state_->cancel();
  if (state_->delivery) state_->delivery->stop();
  state_.reset();
}

Encoder::State& Encoder::state() const {
  if (!state_) throw UsageError("the encoder has been moved from");
  state_->process.check();
  return *state_;
}

void Encoder::add_stage(CustomStage stage) {
  state().require_no_frame_yet("add_stage()");
  state_->session->add_stage(std::move(stage));
}

void Encoder::set_callback(std::function<void(const Packet&)> callback) {
  state().require_no_frame_yet("set_callback()");
  if (!callback) throw UsageError("the callback is empty");
  if (state_->delivery) throw UsageError("the encoder already has a callback");
  auto deliver = [own = state_.get(), callback = std::move(callback)](const Packet& packet) {
    own->warn_of_clipping(packet.stats);
    callback(packet);
  };
  state_->delivery.emplace(*state_->session, std::move(deliver), state_);
}

void Encoder::submit(const Frame& frame) {
  submit(frame, {});
}

void Encoder::submit(const Frame& frame, const Directions& directions) {
  state().submit(frame, directions, true);
}

bool Encoder::try_submit(const Frame& frame) {
  return try_submit(frame, {});
}

bool Encoder::try_submit(const Frame& frame, const Directions& directions) {
  return state().submit(frame, directions, false);
}

bool Encoder::full() const {
  return state().session->full();
}

bool Encoder::wait_for_room(std::chrono::microseconds limit) {
  return state().wait_for_room(deadline_after(limit));
}

MutablePicture Encoder::borrow() {
  state().wait_for_room(kNever);
  return state_->borrowed.emplace(state_->session->next_picture());
}

void Encoder::commit(std::int64_t pts) {
  commit(pts, {});
}

void Encoder::commit(std::int64_t pts, const Directions& directions) {
  State& own = state();
  if (!own.borrowed) throw UsageError("commit() needs a borrow() before it");
  if (!directions.qp_offsets.empty() && directions.qp_memory == Memory::device)
    throw UsageError("a borrowed picture has no CUDA stream, so its QP map must be in host memory");
  const Frame frame{as_picture(*own.borrowed), pts, Memory::pinned};
  own.check(frame, directions);
  own.session->push(frame, directions, own.rates);
  own.borrowed.reset();
}

void Encoder::set_bitrate(const Bitrates& rates) {
  State& own = state();
  const Settings next = changed(own.settings, rates);
  own.require_able(own.session->abilities().bitrate,
                   "change its bitrate; libx264 can, if it is opened with a maxrate");
  const Settings buffered = with_buffer(own.format, next);
  if (own.is_our_encoder) require_reachable(own.format, own.opened, buffered);
  own.settings = next;
  own.rates = bitrates_of(buffered);
}

void Encoder::invalidate(std::int64_t pts) {
  State& own = state();
  if (!own.settings.low_latency)
    throw UsageError("invalidate() needs low_latency: without it, later frames may be coded already");
  own.require_able(own.session->abilities().idr, "be made to start an IDR picture");
  own.session->invalidate(pts);
}

void Encoder::flush() {
  state().session->flush();
  if (state_->flushed != Schedule::kAllPackets) state_->flushed = state_->session->pushed();
}

void Encoder::finish() {
  state().borrowed.reset();
  state_->flushed = Schedule::kAllPackets;
  state_->session->finish();
}

void Encoder::wait() {
  state().wait(kNever);
}

bool Encoder::wait_for(std::chrono::microseconds limit) {
  return state().wait(deadline_after(limit));
}

std::optional<Packet> Encoder::receive() {
  return state().receive(kNever);
}

std::optional<Packet> Encoder::try_receive() {
  return state().receive(kAtOnce);
}

std::optional<Packet> Encoder::receive_for(std::chrono::microseconds limit) {
  return state().receive(deadline_after(limit));
}

bool Encoder::drained() const {
  State& own = state();
  return own.delivery ? own.delivery->wait(Schedule::kAllPackets, kAtOnce) : own.session->drained();
}

void Encoder::cancel() {
  state().cancel();
}

int Encoder::delay() const {
  return CodingTools(state().opened).delay();
}

std::string Encoder::name() const {
  return state().session->encoder_name();
}

std::string Encoder::device() const {
  return state().session->device();
}

std::size_t Encoder::device_memory() const {
  return state().session->device_memory();
}

std::vector<std::string> Encoder::stage_names() const {
  return state().session->stage_names();
}

}  // namespace vpipe
