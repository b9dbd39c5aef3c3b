#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// One HTML page about a run, which needs nothing else to open. Its size and memory do not grow with the
/// run's length. Any thread may call it.
class VPIPE_API ReportFile {
 public:
  /// With an empty `path` it does nothing. Throws `Error` if that cannot be written. The charts of one of
  /// `inputs` are by frame, and those of several in the order of their packets.
  ReportFile(const std::string& path, const std::vector<std::string>& inputs);
  ReportFile(const ReportFile&) = delete;
  ReportFile& operator=(const ReportFile&) = delete;
  ~ReportFile();

  /// Names the encoder and the circumstances, for the page that `discard_unpublished_files` leaves of the
  /// packets so far.
  void begin(const RunStats& run);

  /// The packet's `duration` is in the unit of `kPtsPerSecond`.
  void add(const Packet& packet);

  /// Writes the page and gives it its name, unless there was no packet.
  void publish(const RunStats& stats, double seconds);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
