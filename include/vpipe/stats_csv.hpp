// The lines of the per-frame statistics, each with its line feed. `custom_stages` are `Encoder::stage_names`,
// and each adds a column `stage_NAME_us`.
#pragma once

#include <span>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/encoder.hpp"

namespace vpipe {

[[nodiscard]] VPIPE_API std::string stats_csv_header(std::span<const std::string> custom_stages = {});

/// The packet's `pts` is in microseconds. A figure that was not measured is an empty cell.
[[nodiscard]] VPIPE_API std::string stats_csv_row(int stream, const Packet& packet,
                                                  std::span<const std::string> custom_stages = {});

}  // namespace vpipe
