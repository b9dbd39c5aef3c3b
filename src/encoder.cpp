#include "vpipe/encoder.hpp"

#include <utility>

#include "src/conversion.hpp"
#include "src/delivery.hpp"
#include "src/fork_guard.hpp"
#include "src/frame_checks.hpp"
#include "src/pixel_layout.hpp"
#include "src/rate/cap_limits.hpp"
#include "src/rate/rate_change.hpp"
#include "src/route.hpp"
#include "src/warn.hpp"

namespace vpipe {

struct Encoder::State {
  State(const VideoFormat& video, const Settings& chosen, std::unique_ptr<Codec> codec)
      : format(video),
        opened(with_buffer(video, chosen)),
        settings(chosen),
        rates(bitrates_of(opened)),
        route(open_route(format, opened, std::move(codec))),
        outlet(route->first().outlet) {}

  void cancel() { route->fail(std::make_exception_ptr(Error("the encoder was cancelled"))); }

  void require_no_frame_yet(const char* call) const {
    if (route->pushed() > 0) throw UsageError(std::string(call) + " must come before the first frame");
  }

  void require_able(bool able, const char* what) const {
    if (!able) throw UsageError(outlet.name() + " cannot " + what);
  }

  void check(const Frame& frame, const Directions& directions) const {
    check_directions(directions, format);
    route->check(frame, directions);
    require_able(!directions.idr || outlet.abilities().idr, "be made to start an IDR picture");
    require_able(directions.qp_offsets.empty() || outlet.abilities().qp_offsets,
                 "take a QP map; libx264 can, unless qp is set or it is tuned for PSNR");
  }

  void warn_of_untagged_rgb(const Frame& frame) {
    const bool is_rgb = frame.format && layout_of(frame.format->pixels).model == PixelLayout::Model::rgb;
    if (!is_rgb || frame.format->color.matrix != Color().matrix || format.color.matrix != Color().matrix ||
        std::exchange(warned_of_rgb, true))
      return;
    warn(
        "RGB is converted by BT.709, but the stream names no matrix, so players may shift its colours: set "
        "its color.matrix to 1");
  }

  std::optional<int> acquire(Clock::time_point deadline) {
    if (delivery && delivery->is_this_thread() && route->full())
      throw UsageError("the encoder is full, and its own callback cannot wait for room");
    return route->acquire(deadline);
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
    if (!(!wait && route->full() ? route->acquire(kAtOnce) : acquire(kNever))) return false;
    route->push(frame, directions, rates);
    return true;
  }

  std::optional<Packet> receive(Clock::time_point deadline) {
    if (delivery) throw UsageError("the encoder has a callback, which gets all its packets");
    return route->receive(deadline);
  }

  bool wait(Clock::time_point deadline) {
    if (!delivery) throw UsageError("wait() is for an encoder with a callback; without one, call receive()");
    if (delivery->is_this_thread()) throw UsageError("a callback cannot wait for itself");
    const bool done = delivery->wait(flushed, deadline);
    route->throw_if_failed();
    return done;
  }

  ForkGuard process;
  VideoFormat format;
  Settings opened;
  Settings settings;
  Bitrates rates;  ///< Of `settings`, with the buffer filled in.
  std::unique_ptr<Route> route;
  const Outlet& outlet;  ///< For its name and abilities.
  std::optional<Delivery> delivery;
  std::optional<MutablePicture> borrowed;
  bool warned_of_rgb = false;
  std::vector<Sei> sei{};
  std::atomic<std::int64_t> flushed = 0;  ///< The frames that `wait` waits for.
};

Encoder::Encoder(const VideoFormat& format, const Settings& settings) : Encoder(format, settings, nullptr) {}

Encoder::Encoder(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec) {
  validate(settings);
  validate(format);
  const Settings fitted = codec ? settings : fitted_to_buffer(format, settings);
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
    // Its threads are gone and its locks may be held, so it is left as it is.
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
  state_->route->add_stage(std::move(stage));
}

void Encoder::set_callback(std::function<void(const Packet&)> callback) {
  state().require_no_frame_yet("set_callback()");
  if (!callback) throw UsageError("the callback is empty");
  if (state_->delivery) throw UsageError("the encoder already has a callback");
  state_->delivery.emplace(*state_->route, std::move(callback), state_);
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
  return state().route->full();
}

bool Encoder::wait_for_room(std::chrono::microseconds limit) {
  return state().acquire(deadline_after(limit)).has_value();
}

MutablePicture Encoder::borrow() {
  const int slot = state().acquire(kNever).value();
  return state_->borrowed.emplace(state_->route->next().stream.memory().host_picture(slot));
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
  own.route->push(frame, directions, own.rates);
  own.borrowed.reset();
}

void Encoder::set_bitrate(const Bitrates& rates) {
  State& own = state();
  const Settings next = changed(own.settings, rates);
  own.require_able(own.outlet.abilities().bitrate,
                   "change its bitrate; libx264 can, if it is opened with a maxrate");
  const Settings buffered = with_buffer(own.format, next);
  if (own.route->first().gpu) require_reachable(own.format, own.opened, buffered);
  own.settings = next;
  own.rates = bitrates_of(buffered);
}

void Encoder::invalidate(std::int64_t pts) {
  State& own = state();
  if (!own.settings.low_latency)
    throw UsageError("invalidate() needs low_latency: without it, later frames may be coded already");
  own.require_able(own.outlet.abilities().idr, "be made to start an IDR picture");
  own.route->next().stream.invalidate(pts);
}

void Encoder::flush() {
  state().route->flush();
  if (state_->flushed != Schedule::kAllPackets) state_->flushed = state_->route->pushed();
}

void Encoder::finish() {
  state().borrowed.reset();
  state_->flushed = Schedule::kAllPackets;
  state_->route->finish();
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
  return own.delivery ? own.delivery->wait(Schedule::kAllPackets, kAtOnce) : own.route->drained();
}

void Encoder::cancel() {
  state().cancel();
}

std::string Encoder::name() const {
  return state().outlet.name();
}

std::string Encoder::device() const {
  return state().route->device();
}

std::size_t Encoder::device_memory() const {
  return state().route->device_memory();
}

std::vector<std::string> Encoder::stage_names() const {
  return state().route->first().stream.stages().names();
}

}  // namespace vpipe
