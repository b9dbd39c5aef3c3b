// The module itself: its errors, its log and the GPUs.

#include <cstdlib>
#include <mutex>
#include <utility>

#include "bindings/python/native.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/libavcodec.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/values.hpp"
#include "vpipe/log.hpp"

namespace vpipe::python {
namespace {

nb::str text_of(std::string_view line) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(line.data(), std::ssize(line), "backslashreplace"));
}

void translate_error(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* name = dynamic_cast<const UsageError*>(&error) != nullptr ? "UsageError" : "Error";
    PyErr_SetObject(nb::getattr(static_cast<PyObject*>(errors), name).ptr(),
                    text_of(io::without_passwords(error.what())).ptr());
  }
}

/// Lines wait here for a Python thread, so that the control thread never waits for the GIL.
class PendingLog {
 public:
  void add(LogLevel level, std::string_view line) {
    constexpr std::size_t kMostLines = 1000;
    const std::lock_guard lock(mutex_);
    if (lines_.size() < kMostLines) lines_.emplace_back(level, line);
  }

  /// With the levels of Python's `logging`.
  nb::list take() {
    nb::list result;
    for (const auto& [level, line] : take_lines())
      result.append(nb::make_tuple(10 * (static_cast<int>(level) + 1), text_of(io::without_passwords(line))));
    return result;
  }

 private:
  using Lines = std::vector<std::pair<LogLevel, std::string>>;

  Lines take_lines() {
    const std::lock_guard lock(mutex_);
    return std::exchange(lines_, {});
  }

  std::mutex mutex_;
  Lines lines_;
};

void bind_log(nb::module_& module) {
  const auto log = std::make_shared<PendingLog>();
  set_log_handler([log](LogLevel level, std::string_view line) { log->add(level, line); }, LogLevel::debug);
  io::capture_ffmpeg_log();
  module.def("take_log", [log] { return log->take(); });
}

/// A daemon thread may be writing when the process ends. A forked child's files are its parent's.
void leave_no_half_files() {
  static const pid_t importer = getpid();
  std::atexit([] {
    if (getpid() == importer) io::discard_unpublished_files();
  });
}

void bind_parsers(nb::module_& module) {
  using Text = const std::string&;
  module.def("parse_bits", [](Text option, Text text) { return io::parse_bits(option, text); });
  module.def("parse_seconds", [](Text option, Text text) { return io::parse_seconds(option, text); });
  module.def("parse_rate", [](Text option, Text text) { return io::parse_rate(option, text); });
  module.def("parse_size", [](Text option, Text text) {
    const io::Size size = io::parse_size(option, text);
    return std::pair(size.width, size.height);
  });
}

void bind_devices(nb::module_& module) {
  nb::class_<io::Engine>(module, "Engine")
      .def_ro("gpu", &io::Engine::gpu)
      .def_prop_ro("fallback_notice", &io::Engine::fallback_notice);
  module.def("choose_engine", &io::choose_engine, WithoutGil());
  module.def("gpu_count", &gpu_count, WithoutGil());
  module.def(
      "probe_gpu",
      [](int index) {
        const GpuProbe probe = probe_gpu(index);
        return std::pair(probe.status == GpuStatus::usable, probe.description);
      },
      WithoutGil());
  module.def("release_idle_memory", &release_idle_memory, WithoutGil());
  module.def("gpu_build", &gpu_build);
  module.def("ffmpeg_version", &io::ffmpeg_version);
  module.def("version", &version);
}

}  // namespace
}  // namespace vpipe::python

NB_MODULE(_native, module) {
  using namespace vpipe::python;
  nb::set_leak_warnings(false);  // What a daemon thread holds at exit is no leak.
  nb::register_exception_translator(translate_error, nb::module_::import_("vpipe._errors").release().ptr());
  leave_no_half_files();
  bind_log(module);
  bind_values(module);
  bind_parsers(module);
  bind_devices(module);
  bind_encoder(module);
  bind_transcode(module);
  bind_analysis(module);
  bind_recording(module);
  bind_recording_batch(module);
}
