#include "src/outlet.hpp"

#include <utility>

#include "src/profile/tracing.hpp"

namespace vpipe {
namespace {

Packet packet_of(const Task& task) {
  const FrameScope scope("writer", "receive", TraceEvent::Kind::arrow_end, task.stream->number(),
                         task.stats.frame);
  Packet packet{.data = task.memory->packet(task),
                .pts = task.frame.pts,
                .keyframe = task.plan.keyframe(),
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

Outlet::Outlet(Stream& stream, std::unique_ptr<Codec> codec, const VideoFormat& format,
               const Settings& settings)
    : stream_(stream),
      name_(codec ? codec->name() : "gpu"),
      abilities_(codec ? codec->abilities() : Codec::Abilities{true, true, true}) {
  if (codec) codec_.emplace(std::move(codec), format, settings);
}

std::optional<Packet> Outlet::receive(Clock::time_point deadline) {
  if (error_) std::rethrow_exception(error_);
  try {
    return codec_ ? codec_->receive(stream_, deadline) : receive_from_backend(deadline);
  } catch (...) {
    stream_.fail(error_ = std::current_exception());  // The feeder must not wait for room forever.
    throw;
  }
}

std::optional<Packet> Outlet::receive_from_backend(Clock::time_point deadline) {
  if (lent_ != nullptr) stream_.release(std::exchange(lent_, nullptr));
  lent_ = stream_.pop(deadline);
  return lent_ != nullptr ? std::optional(packet_of(*lent_)) : std::nullopt;
}

}  // namespace vpipe
