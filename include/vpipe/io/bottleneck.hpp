#pragma once

#include <string>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/figures.hpp"

namespace vpipe::io {

/// What held a run back.
struct Bottleneck {
  /// "gpu" or "encoder" if that was busy; an `IdleCause`'s name; "source" for a live one that was kept up
  /// with; "start" if starting took most of the time; "unknown" if the run was too short.
  std::string name;
  std::string sentence;  ///< It says so, and what to change.
};

/// Of a run that took `seconds`.
[[nodiscard]] VPIPE_API Bottleneck find_bottleneck(const Figures& figures, double seconds);

/// `members`, followed by the time that was busy and idle, and the bottleneck.
[[nodiscard]] VPIPE_API std::vector<JsonMember> with_bottleneck(std::vector<JsonMember> members,
                                                                const Figures& figures, double seconds);

}  // namespace vpipe::io
