// All that libnvidia-encode.so.1 exports.

#include <spdlog/spdlog.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "bindings/nvenc/functions.hpp"
#include "vpipe/log.hpp"

namespace {

/// The log would otherwise go to standard output, where the caller may be writing its video. A program that
/// has set spdlog's default logger keeps it.
void log_to_stderr() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (!spdlog::default_logger() || !spdlog::default_logger()->name().empty()) return;
    const char* verbose = std::getenv("VPIPE_VERBOSE");
    vpipe::set_log_handler(
        [](vpipe::LogLevel /*level*/, std::string_view line) {
          std::fprintf(stderr, "vpipe: %.*s\n", static_cast<int>(line.size()), line.data());
        },
        verbose != nullptr && std::string_view(verbose) == "1" ? vpipe::LogLevel::info
                                                               : vpipe::LogLevel::warning);
  });
}

}  // namespace

extern "C" {

VPIPE_API NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(uint32_t* version) {
  log_to_stderr();
  return vpipe::nvenc::get_max_version(version);
}

VPIPE_API NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST* functionList) {
  log_to_stderr();
  return vpipe::nvenc::create_instance(functionList);
}

/// By this, one copy of the library tells another from the driver's.
VPIPE_API const char* vpipe_nvenc_version() {
  return VPIPE_VERSION;
}
}
