#include "src/pipeline/collector.hpp"

#include <algorithm>
#include <utility>

#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// Packets differ in size ten thousand times over, so buffers that were reused would all grow to the largest.
KeptPacket copy_of(const Packet& packet, const VideoFormat& format) {
  const std::ptrdiff_t pitch = std::ptrdiff_t{format.width} * format.sample_bytes();
  const std::ptrdiff_t luma = packet.reconstruction ? pitch * format.height : 0;
  KeptPacket kept{packet, std::vector<std::uint8_t>(luma * 3 / 2 + packet.data.size()), Clock::now()};
  // The picture comes first, so that its samples are aligned.
  std::uint8_t* const first = kept.bytes.data();
  kept.packet.data = std::span(kept.bytes).last(packet.data.size());
  std::ranges::copy(packet.data, first + luma * 3 / 2);
  if (!packet.reconstruction) return kept;
  const MutablePicture picture{
      {{first, pitch}, {first + luma, pitch / 2}, {first + luma * 5 / 4, pitch / 2}}};
  copy_picture(*packet.reconstruction, picture, format);
  kept.packet.reconstruction = as_picture(picture);
  return kept;
}

}  // namespace

Collector::Collector(Stream& stream, const VideoFormat& format, std::function<void()> on_packet,
                     std::function<void(const std::exception_ptr&)> on_failure)
    : stream_(stream),
      format_(format),
      on_packet_(std::move(on_packet)),
      on_failure_(std::move(on_failure)),
      thread_([this] { run(); }) {}

Collector::~Collector() {
  stream_.fail(std::make_exception_ptr(Error("the encoder was closed")));
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

void Collector::run() {
  try {
    while (const auto packet = stream_.receive(kNever)) keep(copy_of(*packet, format_));
  } catch (...) {
    on_failure_(std::current_exception());
  }
  const std::lock_guard lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

void Collector::keep(KeptPacket packet) {
  std::unique_lock lock(mutex_);
  bytes_ += packet.bytes.size();
  packets_.push_back(std::move(packet));
  changed_.notify_all();
  on_packet_();
  changed_.wait(lock, [this] { return bytes_ < kMostBytes || closing_; });
}

std::optional<KeptPacket> Collector::pop() {
  const std::lock_guard lock(mutex_);
  if (packets_.empty()) return std::nullopt;
  KeptPacket oldest = std::move(packets_.front());
  packets_.pop_front();
  bytes_ -= oldest.bytes.size();
  changed_.notify_all();
  return oldest;
}

std::optional<KeptPacket> Collector::salvage() {
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ended_ || !packets_.empty(); });
  }
  return pop();
}

}  // namespace vpipe
