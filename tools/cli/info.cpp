#include "tools/cli/info.hpp"

#include <cstdio>
#include <string>

#include "tools/common/engine.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/libavcodec.hpp"

namespace vpipe::tools {
namespace {

void print_row(const std::string& label, const std::string& text) {
  std::printf("%-11s%s\n", (label + ":").c_str(), text.c_str());
}

void print_gpus() {
  const int count = gpu_count();
  if (count == 0) print_row("GPU", "none: " + probe_gpu().description);
  for (int index = 0; index < count; ++index) {
    const GpuProbe probe = probe_gpu(index);
    print_row("cuda:" + std::to_string(index),
              (probe.status == GpuStatus::usable ? "" : "not usable: ") + probe.description);
  }
}

std::string what_would_run(const EncodeOptions& options) {
  try {
    return choose_engine(options).description();
  } catch (const Error& error) {
    return std::string("nothing: ") + error.what();
  }
}

}  // namespace

void print_info(const EncodeOptions& options) {
  print_row("vpipe", version());
  print_row("build", gpu_build());
  print_row("FFmpeg", io::ffmpeg_version());
  print_gpus();
  print_row("would run", what_would_run(options));
}

}  // namespace vpipe::tools
