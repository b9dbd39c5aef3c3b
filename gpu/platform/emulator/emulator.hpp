#pragma once

#include <cstddef>
#include <cstdint>

namespace vpipe::emulator {

enum class Fault {
  none,
  no_device,
  old_driver,
  unsupported_gpu,
  no_memory_pools,
  no_code,
  out_of_memory,
  failed_event,
  failed_launch,
  endless_kernel
};

/// At first, from VPIPE_EMULATOR_SEED, VPIPE_EMULATOR_GPUS and VPIPE_EMULATOR_FAULT.
struct Options {
  std::uint32_t seed = 0;  ///< Decides the order of lanes, warps and blocks.
  int gpus = 1;
  Fault fault = Fault::none;
  int launches_before_fault = 150;                   ///< For `failed_launch` and `endless_kernel`.
  std::size_t memory_bytes = std::size_t{16} << 30;  ///< Of each GPU.
};

Options options();
void set_options(const Options& options);

/// Counts a launch against `launches_before_fault`, and returns the fault that it is to suffer.
Fault next_launch_fault();

}  // namespace vpipe::emulator
