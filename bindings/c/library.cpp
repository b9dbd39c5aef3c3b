#include <cstdio>
#include <string>

#include "bindings/c/boundary.hpp"
#include "vpipe/device.hpp"
#include "vpipe/log.hpp"

using namespace vpipe;
using namespace vpipe::c;

const char* vpipe_version() {
  static const std::string text = version();
  return text.c_str();
}

const char* vpipe_gpu_build() {
  static std::string text;
  static const vpipe_status status = guarded([] { text = gpu_build(); });
  return status == VPIPE_OK ? text.c_str() : "unknown";
}

vpipe_status vpipe_probe_gpu(int index, vpipe_gpu_probe* probe) {
  static_assert(static_cast<int>(GpuStatus::failed) == VPIPE_GPU_FAILED);
  return guarded([&] {
    const GpuProbe found = probe_gpu(index);
    vpipe_gpu_probe ours{};
    ours.status = static_cast<int>(found.status);
    ours.emulated = found.emulated;
    std::snprintf(ours.description, sizeof ours.description, "%s", found.description.c_str());
    ours.memory_bytes = found.memory_bytes;
    ours.decoder_engines = found.decoder_engines;
    write(ours, probe, "probe");
  });
}

vpipe_status vpipe_gpu_count(int* count) {
  return guarded([&] { required(count, "count") = gpu_count(); });
}

vpipe_status vpipe_release_idle_memory(size_t* device_bytes) {
  return guarded([&] {
    const std::size_t bytes = release_idle_memory();
    if (device_bytes != nullptr) *device_bytes = bytes;
  });
}

vpipe_status vpipe_set_log_handler(vpipe_log_handler handler, void* user, int least) {
  return guarded([&] {
    const auto forward = [=](LogLevel level, std::string_view line) {
      handler(user, static_cast<int>(level), std::string(line).c_str());
    };
    set_log_handler(handler != nullptr ? LogHandler(forward) : LogHandler(),
                    enum_of<LogLevel::error, VPIPE_LOG_ERROR>(least, "least"));
  });
}
