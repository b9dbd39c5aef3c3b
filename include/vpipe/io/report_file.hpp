#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// Writes one HTML page about a run, which needs nothing else to open. Its size and memory do not grow with
/// the run's length. Any thread may call it.
class VPIPE_API ReportFile {
 public:
  /// With an empty `path` the report does nothing. Throws `Error` if `path` cannot be written. With one input
  /// the charts are in the order of frames, and with several in the order of packets.
  ReportFile(const std::string& path, const std::vector<std::string>& inputs);
  ReportFile(const ReportFile&) = delete;
  ReportFile& operator=(const ReportFile&) = delete;
  ~ReportFile();

  /// Takes the encoder's name and the configuration from `run`. They are for the page that
  /// `discard_unpublished_files` writes of the packets so far.
  void begin(const RunStats& run);

  /// Adds a packet to the charts. Its `duration` is in the unit of `kPtsPerSecond`.
  void add(const Packet& packet);

  /// Writes the page and gives it its name, unless there was no packet.
  void publish(const RunStats& stats, double seconds);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
