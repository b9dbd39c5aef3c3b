#include "io/capture/probed_connection.hpp"

#include <chrono>
#include <utility>

namespace vpipe::io {

/// A read cannot be given up without losing the connection, so each has a thread that may outlast the probe.
std::optional<SpeedProbe::Result> ProbedConnection::probe() {
  constexpr std::chrono::milliseconds kQuiet{1200};
  constexpr std::size_t kFewestPackets = 10;
  constexpr std::size_t kMostPackets = 4096;
  constexpr std::int64_t kMostBytes = 24 << 20;
  SpeedProbe probe;
  std::int64_t bytes = 0;
  bool wants_more = true;
  while (wants_more && held_.size() < kMostPackets && bytes < kMostBytes) {
    pending_ = std::async(std::launch::async, [this] { return connection_.read(); });
    if (pending_.wait_for(kQuiet) != std::future_status::ready) break;
    try {
      held_.push_back(pending_.get());
    } catch (...) {
      std::promise<Connection::Arrival> loss;
      loss.set_exception(std::current_exception());
      pending_ = loss.get_future();
      break;
    }
    if (!held_.back().packet) break;
    bytes += held_.back().packet->size;
    wants_more = probe.add(times_of(held_.back()));
  }
  if (wants_more && held_.size() < kFewestPackets) return std::nullopt;
  const SpeedProbe::Result result = probe.result();
  if (result.scales == ClockScales{1, 1}) return result;
  for (auto held = held_.begin(); const std::int64_t moment : probe.prompt_arrivals(result.scales))
    held++->moment = moment;
  return result;
}

Connection::Arrival ProbedConnection::read() {
  if (held_.empty()) return pending_.valid() ? pending_.get() : connection_.read();
  Connection::Arrival arrival = std::move(held_.front());
  held_.pop_front();
  return arrival;
}

}  // namespace vpipe::io
