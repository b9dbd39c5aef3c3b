#include "src/route.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "src/dealer.hpp"
#include "src/warn.hpp"

namespace vpipe {
namespace {

class OneChannel final : public Route {
 public:
  OneChannel(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec)
      : channel_(channels_.emplace_back(format, settings, std::move(codec))) {}

  Channel& next() override { return channel_; }
  void add_stage(CustomStage stage) override { channel_.stream.add_stage(std::move(stage)); }
  [[nodiscard]] bool full() const override { return channel_.stream.full(); }
  std::optional<int> acquire(Clock::time_point deadline) override {
    return channel_.stream.acquire(deadline);
  }
  void push(const Frame& frame, const Directions& directions, const Bitrates& rates) override {
    channel_.stream.push(frame, directions, rates);
  }
  [[nodiscard]] std::int64_t pushed() const override { return channel_.stream.pushed(); }

  [[nodiscard]] std::int64_t popped() const override { return channel_.stream.popped(); }
  void await() override { channel_.stream.await(); }
  [[nodiscard]] bool drained() const override { return channel_.outlet.drained(); }

 private:
  std::optional<Packet> next_packet(Clock::time_point deadline) override {
    return channel_.receive(deadline);
  }

  Channel& channel_;
};

}  // namespace

std::unique_ptr<Route> open_route(const VideoFormat& format, const Settings& settings,
                                  std::unique_ptr<Codec> codec) {
  if (!codec && settings.gpus.size() > 1) return std::make_unique<Dealer>(format, settings);
  Settings alone = settings;
  if (!settings.gpus.empty()) alone.gpu = settings.gpus.front();
  return std::make_unique<OneChannel>(format, alone, std::move(codec));
}

void Route::flush() {
  for (Channel& channel : channels_) channel.stream.flush();
}

void Route::finish() {
  for (Channel& channel : channels_) channel.stream.finish();
}

std::optional<Packet> Route::receive(Clock::time_point deadline) {
  auto packet = next_packet(deadline);
  if (packet) warn_of_clipping(packet->stats);
  return packet;
}

void Route::warn_of_clipping(const FrameStats& stats) {
  const double share = stats.clipped.value_or(0);
  if (share < kHeavyClipping || std::exchange(warned_, true)) return;
  warn(std::to_string(std::lrint(100 * share)) + "% of the samples of frame " + std::to_string(stats.frame) +
       " are NaN or outside its value range: is it -1 to 1, or 0 to 255?");
}

void Route::fail(const std::exception_ptr& error) {
  for (Channel& channel : channels_) channel.stream.fail(error);
}

void Route::throw_if_failed() {
  for (Channel& channel : channels_) channel.stream.throw_if_failed();
}

std::string Route::device() const {
  std::set<std::string> names;
  for (const Channel& channel : channels_) names.insert(channel.stream.backend().name());
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ",") + name;
  return list;
}

std::size_t Route::device_memory() const {
  std::size_t bytes = 0;
  for (const Channel& channel : channels_) bytes += channel.stream.memory().device_memory();
  return bytes;
}

}  // namespace vpipe
