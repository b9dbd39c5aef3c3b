#include <optional>

#include "tools/bench/analyze.hpp"
#include "tools/bench/clip.hpp"
#include "tools/bench/experiments.hpp"
#include "tools/bench/run.hpp"
#include "tools/common/arguments/command_line.hpp"
#include "tools/common/console.hpp"
#include "tools/common/engine.hpp"
#include "tools/common/interrupts.hpp"
#include "tools/common/options.hpp"
#include "vpipe/io/summary.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::tools {
namespace {

void bench(const BenchOptions& options) {
  ReportFiles reports(options);
  std::optional<io::OutputFile> output;
  if (!options.output.empty()) {
    io::require_annex_b_output(options.output, options.settings.codec);
    output.emplace(options.output);
  }
  const Engine engine = choose_engine(options);
  const Clip clip(options, engine.gpu);
  engine.announce_fallback();
  const auto results = run_benchmark(options, engine, clip, output ? &*output : nullptr, reports);
  if (output) output->publish();
  io::OutputFile("-").write(io::json_object(results));
}

void analyze(const BenchOptions& options) {
  io::OutputFile("-").write(io::json_object(run_analysis(options)));
}

void experiment(const ExperimentOptions& options) {
  io::OutputFile("-").write(io::json_object(run_experiment(options)));
}

}  // namespace
}  // namespace vpipe::tools

int main(int argc, char** argv) {
  using namespace vpipe::tools;
  open_console();
  or_exit([&] {
    const auto options = parse_bench(argc, argv);
    if (!options) return;
    set_verbosity(options->verbosity);
    watch_interrupts();
    if (options->experiment) return experiment(*options->experiment);
    options->analyze ? analyze(*options) : bench(*options);
  });
}
