#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "vpipe/export.h"

namespace vpipe::io {

struct JsonMember {
  std::string name;
  std::variant<std::int64_t, std::optional<double>, std::string, bool> value;  ///< An empty optional is null.
};

/// A JSON object with `members` in their order, and a newline.
[[nodiscard]] VPIPE_API std::string json_object(const std::vector<JsonMember>& members);

}  // namespace vpipe::io
