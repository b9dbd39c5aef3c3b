// The summary of a run, as the named values that its JSON file holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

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
