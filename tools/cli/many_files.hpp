#pragma once

#include "tools/cli/jobs.hpp"

namespace vpipe::tools {

/// Runs the jobs, several at a time, and ends the process: with status 1 if any of them failed.
[[noreturn]] void convert_many_files(const Plan& plan, io::Workshop& workshop, std::optional<int> at_once,
                                     io::TraceFile& trace);

}  // namespace vpipe::tools
