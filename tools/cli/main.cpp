#include <spdlog/spdlog.h>

#include "tools/cli/info.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/live_inputs.hpp"
#include "tools/cli/live_run.hpp"
#include "tools/cli/many_files.hpp"
#include "tools/cli/one_file.hpp"
#include "tools/common/arguments/command_line.hpp"
#include "tools/common/console.hpp"
#include "tools/common/engine.hpp"
#include "tools/common/flag_names.hpp"
#include "tools/common/interrupts.hpp"

int main(int argc, char** argv) {
  using namespace vpipe::tools;
  open_console();
  or_exit([&] {
    const auto options = parse_vpipe(argc, argv);
    if (!options) return;
    set_verbosity(options->verbosity);
    if (options->info) return print_info(*options);
    Plan plan(*options);
    const bool is_one_file = plan.jobs.size() == 1;
    if (is_one_file) prepare_for_one_file(plan.jobs.job(0).input);
    watch_interrupts();
    auto live = live_inputs(plan);
    plan.settle(live.has_value());
    if (live) run_live(*options, plan, std::move(*live));
    if (options->publishing.keep_bytes || options->publishing.keep_s)
      spdlog::warn("--keep is for live recordings; a file keeps every segment");
    if (plan.pending.empty()) return plan.compact_manifest();
    vpipe::io::TraceFile trace(plan.trace);
    vpipe::io::Workshop workshop({engine_options(*options, plan.jobs.size()), options->settings,
                                  reader_options(*options, {}), options->decoding, options->writing,
                                  !plan.shared.report.empty(), with_flags, !plan.shared.summary.empty(),
                                  options->ladder, plan.manifest, options->skip_existing});
    or_exit([&] {
      is_one_file ? convert_one_file(plan, workshop, trace)
                  : convert_many_files(plan, workshop, options->jobs, trace);
    });
  });
}
