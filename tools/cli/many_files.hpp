#pragma once

#include "jobs.hpp"
#include "transcode.hpp"

namespace vpipe::tools {

/// Runs the jobs, several at a time, and ends the process: with status 1 if any of them failed.
[[noreturn]] void convert_many_files(const Plan& plan, Workshop& workshop);

}  // namespace vpipe::tools
