// The summary of a run: what limited its speed, and the named values that its JSON file holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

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

struct JsonMember {
  std::string name;
  std::variant<std::int64_t, std::optional<double>, std::string, bool> value;  ///< An empty optional is null.
};

/// Returns a JSON object with `members` in their order, followed by a newline.
[[nodiscard]] VPIPE_API std::string json_object(const std::vector<JsonMember>& members);

/// Returns the members of the summary of a run that took `seconds`, up to those of `with_bottleneck`.
[[nodiscard]] VPIPE_API std::vector<JsonMember> summary_of(const RunStats& stats, double seconds);

/// Returns `members`, followed by the busy and idle times and the bottleneck.
[[nodiscard]] VPIPE_API std::vector<JsonMember> with_bottleneck(std::vector<JsonMember> members,
                                                                const RunStats& stats, double seconds);

}  // namespace vpipe::io
