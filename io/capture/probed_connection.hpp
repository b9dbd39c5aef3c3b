#pragma once

#include <deque>
#include <future>

#include "io/capture/connection.hpp"
#include "io/sync/speed_probe.hpp"

namespace vpipe::io {

[[nodiscard]] inline PacketTimes times_of(const Connection::Arrival& arrival) {
  return {arrival.packet->stream_index, arrival.packet->dts, arrival.moment, arrival.packet->duration};
}

/// A connection's packets, of which the first can be held back until the speeds of its clocks are known.
class ProbedConnection {
 public:
  /// `connection` must outlive it, and nothing else may call that meanwhile.
  explicit ProbedConnection(Connection& connection) : connection_(connection) {}

  /// Before `read`. Blocks as long as a `SpeedProbe` needs, or until the source is quiet or lost; then it is
  /// empty if there was too little to go by.
  std::optional<SpeedProbe::Result> probe();

  /// As the connection's.
  Connection::Arrival read();

 private:
  Connection& connection_;
  std::deque<Connection::Arrival> held_;
  std::future<Connection::Arrival> pending_;  ///< What follows those, if the probe did not wait for it.
};

}  // namespace vpipe::io
