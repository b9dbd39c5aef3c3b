#pragma once

#include "tools/cli/jobs.hpp"

namespace vpipe::tools {

/// Throws `Error` if the plan would replace files, and -n or the user at a terminal says no.
void confirm_replacing(const Plan& plan, Replacing replacing, bool is_live);

}  // namespace vpipe::tools
