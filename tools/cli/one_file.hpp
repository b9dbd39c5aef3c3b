#pragma once

#include "tools/cli/jobs.hpp"

namespace vpipe::tools {

/// Has CUDA start the way that suits this input. Call it before any thread is started.
void prepare_for_one_file(const std::string& input);

/// Runs a job that is alone, and ends the process.
[[noreturn]] void convert_one_file(const Plan& plan, const io::Workshop& workshop, io::TraceFile& trace);

}  // namespace vpipe::tools
