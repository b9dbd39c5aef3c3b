#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "src/channel.hpp"

namespace vpipe {

/// The way from an `Encoder`'s frames to its packets: along one channel, or dealt to one on each of several
/// GPUs. The calls are those of `Stream` and `Outlet`, and are for the same threads.
class Route {
 public:
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  virtual ~Route() = default;

  // The feeder's side.

  /// The channel that gets the next frame. All have the same name and abilities.
  [[nodiscard]] virtual Channel& next() = 0;
  /// Throws `UsageError` for what this kind of route cannot take.
  virtual void check(const Frame& /*frame*/, const Directions& /*directions*/) const {}
  virtual void add_stage(CustomStage stage) = 0;
  [[nodiscard]] virtual bool full() const = 0;
  /// A slot of the `next` channel.
  virtual std::optional<int> acquire(Clock::time_point deadline) = 0;
  virtual void push(const Frame& frame, const Directions& directions, const Bitrates& rates) = 0;
  [[nodiscard]] virtual std::int64_t pushed() const = 0;
  void flush();
  virtual void finish();

  // The drainer's side.

  std::optional<Packet> receive(Clock::time_point deadline);
  [[nodiscard]] virtual std::int64_t popped() const = 0;
  virtual void await() = 0;
  [[nodiscard]] virtual bool drained() const = 0;

  // Any thread.

  virtual void fail(const std::exception_ptr& error);
  void throw_if_failed();
  [[nodiscard]] const Channel& first() const { return channels_.front(); }
  [[nodiscard]] std::string device() const;
  [[nodiscard]] std::size_t device_memory() const;

 protected:
  Route() = default;
  virtual std::optional<Packet> next_packet(Clock::time_point deadline) = 0;

  std::deque<Channel> channels_;

 private:
  void warn_of_clipping(const FrameStats& stats);

  bool warned_ = false;
};

/// With no `codec`, it runs on the GPUs that `settings` name.
std::unique_ptr<Route> open_route(const VideoFormat& format, const Settings& settings,
                                  std::unique_ptr<Codec> codec);

}  // namespace vpipe
