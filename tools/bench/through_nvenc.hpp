#pragma once

#include <vector>

#include "tools/bench/clip.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

struct Measured {
  std::vector<io::JsonMember> results;
  Settings settings;  ///< libvpipe gives the same stream for these.
};

/// Loops `clip` through the NVENC API, with a thread for each stream that both submits and locks, as FFmpeg
/// does. `output` gets the first stream, and may be null.
[[nodiscard]] Measured run_through_nvenc(const BenchOptions& options, int gpu, const Clip& clip,
                                         io::OutputFile* output);

}  // namespace vpipe::tools
