// All that the programs say on stderr, and how they end when something fails.
#pragma once

#include <exception>
#include <string>

#include "tools/common/options.hpp"

namespace vpipe::tools {

/// Sends the libraries' logs to stderr, and turns the signals of a failed write into errors. Call it first.
void open_console();

void set_verbosity(Verbosity verbosity);

/// Returns the error's message, with what a user of the command line needs to know.
[[nodiscard]] std::string reason_for(const std::exception& error);

/// Whether someone sits at a terminal, and can see and answer a question.
[[nodiscard]] bool can_ask();

/// Blocks for the answer, which is no unless it starts with a y.
[[nodiscard]] bool ask(const std::string& question);

/// Whether someone is watching: stderr is a terminal, and we were not told to be quiet.
[[nodiscard]] bool shows_status();

/// Shows `line` until the next status or message replaces it.
void show_status(std::string line);

/// Prints the error, removes unfinished outputs, and ends the process with status 2 for a `UsageError`,
/// else 1.
[[noreturn]] void exit_with(const std::exception& error);

/// Runs `work`, and ends the process if it throws. Nothing outside `work` is destroyed and no exit handler
/// runs, since freeing CUDA's resources would wait for a GPU that has hung.
template <class Work>
auto or_exit(Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    exit_with(error);
  }
}

}  // namespace vpipe::tools
