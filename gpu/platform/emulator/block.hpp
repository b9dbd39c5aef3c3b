#pragma once

// A thread block as fibers on one host thread. They change turns only where CUDA threads meet.

#include <array>
#include <cstdint>
#include <functional>

namespace vpipe::emulator {

struct Position {
  int thread = 0;
  int block_x = 0;
  int block_y = 0;
};

/// Of the CUDA thread that this host thread is running.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Position position;

using Lanes = std::array<int, 32>;
using WarpOperation = void (*)(const Lanes& values, const Lanes& operands, Lanes& results);

/// Waits for the whole warp, runs `operation` once, and returns this lane's result. Aborts if the lanes
/// arrive with different operations, or if some never do.
int meet_warp(int value, int operand, WarpOperation operation);

void meet_block();

/// Lets every other runnable thread of the block go first.
void give_way();

/// Runs `kernel` once for each thread, in an order that `seed` decides.
void run_block(const std::function<void()>& kernel, int block_x, int block_y, int threads,
               std::uint32_t seed);

}  // namespace vpipe::emulator
