#pragma once

#include <string>

#include "vpipe/c/export.h"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// Says what limited the speed of a run.
struct Bottleneck {
  /// The name is "gpu" or "encoder" if that was busy, or else the name of an `IdleCause`. It is "source" for
  /// a live input that vpipe kept up with, "start" if starting took most of the time, and "unknown" if the
  /// run was too short to tell.
  std::string name;
  std::string sentence;  ///< The sentence explains the finding, and says what to change.

  /// Whether the encoding was held back by something that other settings or hardware would improve.
  [[nodiscard]] bool has_remedy() const { return name != "unknown" && name != "source" && name != "start"; }
};

/// Returns the bottleneck of a run that took `seconds`.
[[nodiscard]] VPIPE_API Bottleneck find_bottleneck(const RunStats& stats, double seconds);

}  // namespace vpipe::io
