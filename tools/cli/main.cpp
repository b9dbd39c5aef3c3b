#include "common/console.hpp"
#include "common/interrupts.hpp"
#include "common/options.hpp"
#include "info.hpp"
#include "transcode.hpp"

int main(int argc, char** argv) {
  using namespace vpipe::tools;
  open_console();
  or_exit([&] {
    const auto options = parse_vpipe(argc, argv);
    if (!options) return;
    set_verbosity(options->verbosity);
    if (options->info) return print_info(*options);
    watch_interrupts();
    transcode(*options);
    exit_if_interrupted();
  });
}
