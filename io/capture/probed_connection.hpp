#pragma once

#include <deque>
#include <future>

#include "io/capture/connection.hpp"
#include "io/sync/speed_probe.hpp"

namespace vpipe::io {

[[nodiscard]] inline PacketTimes times_of(const Connection::Arrival& arrival) {
  return {arrival.packet->stream_index, arrival.packet->dts, arrival.moment, arrival.packet->duration};
}

/// Reads a connection's packets, and can hold back the first ones until the speeds of the source's clocks are
/// known.
class ProbedConnection {
 public:
  /// `connection` must outlive it, and nothing else may call that meanwhile.
  explicit ProbedConnection(Connection& connection) : connection_(connection) {}

  /// Call it before `read`. It blocks as long as a `SpeedProbe` needs, or until the source is quiet or lost.
  /// Returns nothing if there was too little to go by.
  std::optional<SpeedProbe::Result> probe();

  /// Behaves as `Connection::read` does.
  Connection::Arrival read();

 private:
  Connection& connection_;
  std::deque<Connection::Arrival> held_;
  /// The read after those in `held_`, if the probe did not wait for it.
  std::future<Connection::Arrival> pending_;
};

}  // namespace vpipe::io
