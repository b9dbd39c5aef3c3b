#pragma once

#include <cstdint>
#include <functional>

namespace vpipe::emulator {

/// Runs a kernel's blocks on the process's worker threads, in an order that `seed` decides, and waits.
void run_grid(const std::function<void()>& kernel, int blocks_x, int blocks_y, int threads,
              std::uint32_t seed);

}  // namespace vpipe::emulator
