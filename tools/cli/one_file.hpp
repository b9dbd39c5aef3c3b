#pragma once

#include "jobs.hpp"
#include "transcode.hpp"

namespace vpipe::tools {

/// Runs a job that is alone, and ends the process.
[[noreturn]] void convert_one_file(const Job& job, const Workshop& workshop);

}  // namespace vpipe::tools
