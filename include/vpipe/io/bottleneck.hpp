#pragma once

#include <string>

#include "vpipe/export.h"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// What held a run back.
struct Bottleneck {
  /// "gpu" or "encoder" if that was busy; an `IdleCause`'s name; "source" for a live one that was kept up
  /// with; "start" if starting took most of the time; "unknown" if the run was too short.
  std::string name;
  std::string sentence;  ///< It says so, and what to change.

  /// Whether the encoding was held back by something that other settings or hardware would improve.
  [[nodiscard]] bool has_remedy() const { return name != "unknown" && name != "source" && name != "start"; }
};

/// Of a run that took `seconds`.
[[nodiscard]] VPIPE_API Bottleneck find_bottleneck(const RunStats& stats, double seconds);

}  // namespace vpipe::io
