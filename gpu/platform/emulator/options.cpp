#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "gpu/platform/emulator/emulator.hpp"

namespace vpipe::emulator {
namespace {

Fault fault_named(const std::string& name) {
  const std::map<std::string, Fault> faults{{"", Fault::none},
                                            {"no_device", Fault::no_device},
                                            {"old_driver", Fault::old_driver},
                                            {"unsupported_gpu", Fault::unsupported_gpu},
                                            {"no_memory_pools", Fault::no_memory_pools},
                                            {"no_code", Fault::no_code},
                                            {"out_of_memory", Fault::out_of_memory},
                                            {"failed_launch", Fault::failed_launch},
                                            {"endless_kernel", Fault::endless_kernel}};
  if (!faults.contains(name)) throw std::invalid_argument("VPIPE_EMULATOR_FAULT names no fault: " + name);
  return faults.at(name);
}

Options from_environment() {
  Options result;
  if (const char* seed = std::getenv("VPIPE_EMULATOR_SEED")) result.seed = std::strtoul(seed, nullptr, 10);
  if (const char* gpus = std::getenv("VPIPE_EMULATOR_GPUS")) result.gpus = std::atoi(gpus);
  if (const char* fault = std::getenv("VPIPE_EMULATOR_FAULT")) result.fault = fault_named(fault);
  return result;
}

std::mutex mutex;

Options& current() {
  static Options value = from_environment();
  return value;
}

}  // namespace

Options options() {
  const std::lock_guard lock(mutex);
  return current();
}

void set_options(const Options& options) {
  const std::lock_guard lock(mutex);
  current() = options;
}

Fault next_launch_fault() {
  const std::lock_guard lock(mutex);
  if (current().launches_before_fault == 0) return current().fault;
  --current().launches_before_fault;
  return Fault::none;
}

}  // namespace vpipe::emulator
