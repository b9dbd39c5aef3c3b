#pragma once

#include <vector>

#include "tools/bench/clip.hpp"
#include "tools/bench/report_files.hpp"
#include "tools/common/engine.hpp"
#include "tools/common/options.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::tools {

/// Loops `clip` through an encoder for each stream, and returns the figures. The first stream is written to
/// `output`, unless that is null. If the GPU encoder measured no PSNR, the first stream is encoded again for
/// it, untimed. A failure ends the process.
[[nodiscard]] std::vector<io::JsonMember> run_benchmark(const BenchOptions& options, const Engine& engine,
                                                        const Clip& clip, io::OutputFile* output,
                                                        ReportFiles& reports);

}  // namespace vpipe::tools
