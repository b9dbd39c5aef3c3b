#pragma once

#include "common/options.hpp"

namespace vpipe::tools {

/// Encodes the input into the outputs. Throws what goes wrong before the encoder is open; what goes wrong
/// later ends the process.
void transcode(const VpipeOptions& options);

}  // namespace vpipe::tools
