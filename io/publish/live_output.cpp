#include "io/publish/live_output.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "io/live/watchdog.hpp"

namespace vpipe::io {
namespace {

constexpr std::int64_t kTick = 500 * kMillisecond;
// How long a packet may wait. A viewer has no use for a late one; a disk may stall and catch up.
constexpr std::int64_t kLongestViewerWait = kSecond;
constexpr std::int64_t kLongestDiskWait = 20 * kSecond;

TargetOpener opener_for(const Address& address, Watchdog& watchdog) {
  switch (address.kind) {
    case Address::Kind::recording:
      return recording_opener(address);
    case Address::Kind::hls:
      return hls_opener(address);
    case Address::Kind::pipe:
      return pipe_opener(address, watchdog);
    default:
      return url_opener(address, watchdog);
  }
}

}  // namespace

LiveOutput::LiveOutput(Address output)
    : address(std::move(output)),
      open_(opener_for(address, watchdog_)),
      retries_(address.name, watchdog_),
      drops_(address.name) {}

LiveOutput::~LiveOutput() {
  close(0);
}

void LiveOutput::start(Policy policy) {
  const bool is_on_disk = address.kind == Address::Kind::recording || address.kind == Address::Kind::hls;
  const std::lock_guard lock(mutex_);
  policy_ = std::move(policy);
  packets_.emplace(policy_.loses_nothing ? kForever : is_on_disk ? kLongestDiskWait : kLongestViewerWait);
  running_ = std::async(std::launch::async, [this] { run(); });
}

void LiveOutput::set_streams(std::shared_ptr<const StreamSet> streams) {
  const std::lock_guard lock(mutex_);
  streams_ = std::move(streams);
}

std::shared_ptr<const StreamSet> LiveOutput::streams() const {
  const std::lock_guard lock(mutex_);
  return streams_;
}

void LiveOutput::push(const AVPacket& packet) {
  const bool was_flowing = retries_.up() && !packets_->awaits_key();
  drops_.add(packets_->push(own(av_packet_clone(&packet))), was_flowing ? "it takes too little" : nullptr);
}

void LiveOutput::close(std::int64_t grace) {
  watchdog_.stop(grace);
  const std::lock_guard lock(mutex_);
  if (packets_) packets_->close();
}

bool LiveOutput::wait_until(std::int64_t deadline) const {
  return !running_.valid() || running_.wait_until(time_point_of(deadline)) == std::future_status::ready;
}

OutputStatus LiveOutput::status() const {
  return {address.name, retries_.up(), retries_.reconnects(), drops_.count()};
}

void LiveOutput::run() {
  for (bool goes_on = true; goes_on && (pending_ || packets_->await_offer());) {
    try {
      goes_on = serve();
    } catch (const std::exception& failure) {
      pending_.reset();
      drops_.add(std::exchange(unflushed_, 0) + packets_->skip_to_key(), nullptr);
      const bool is_refused = dynamic_cast<const PermanentError*>(&failure) != nullptr &&
                              (!was_ever_up() || address.kind == Address::Kind::pipe);
      const bool is_final = policy_.loses_nothing || (is_refused && policy_.is_alone);
      if (is_final) policy_.give_up(failure.what());
      if (!is_final && watchdog_.stopping() && retries_.up()) spdlog::warn("{}", failure.what());
      goes_on = !is_final && retries_.fail(failure.what());
    }
  }
  retries_.end();
  packets_->close();
}

/// Returns true if a new target must follow, and false at the end.
bool LiveOutput::serve() {
  const auto opened_for = streams();
  const std::unique_ptr<Target> target = open_(*opened_for);
  if (!pending_ && packets_->awaits_key()) policy_.request_key_frame();
  const std::int64_t earlier_bytes = bytes_;
  const auto account = [&] {
    bytes_ = earlier_bytes + target->bytes();
    if (target->bytes() > 0 && target->is_up()) retries_.succeed();
  };
  bool rests = false;
  for (std::int64_t next_tick = now_us() + kTick; !rests && (pending_ || !packets_->finished()); account()) {
    if (auto packet = pending_ ? std::move(pending_) : packets_->pop(next_tick)) {
      if (is_key(*packet) && streams() != opened_for) {
        pending_ = std::move(packet);
        break;
      }
      unflushed_ += packet->stream_index == kVideo ? 1 : 0;
      target->write(*packet);
    }
    if (now_us() < next_tick) continue;
    next_tick = now_us() + kTick;
    if (target->tick()) unflushed_ = 0;
    rests = target->has_waited_too_long();
  }
  if (rests) drops_.add(packets_->skip_to_key(), nullptr);
  !pending_&& policy_.has_source_ended() ? target->end() : target->finish();
  unflushed_ = 0;
  account();
  return rests || pending_ != nullptr;
}

}  // namespace vpipe::io
