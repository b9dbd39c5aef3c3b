// CLI11 is slow to compile, so this is the one source that includes it, and the options are declared in
// headers.

#include "tools/common/arguments/command_line.hpp"

#include <filesystem>

#include "tools/common/arguments/bench.hpp"
#include "tools/common/arguments/config.hpp"
#include "tools/common/arguments/experiments.hpp"
#include "tools/common/arguments/vpipe.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  for (std::string& word : words) {
    // A shell's *.mp4 may bring a file whose name looks like an option.
    std::error_code ignored;
    if (word.starts_with('-') && word.find('.') != std::string::npos &&
        std::filesystem::exists(word, ignored))
      word.insert(0, "./");
  }
  return words;
}

bool parse(CLI::App& app, std::vector<std::string> words) {
  app.set_version_flag("--version", "vpipe " + version());
  std::ranges::reverse(words);  // CLI11 takes them last first.
  try {
    app.parse(words);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
}

VpipeOptions options_from(std::vector<std::string> configured, const std::vector<std::string>& typed,
                          const std::vector<std::string>& inputs) {
  VpipeOptions options;
  CLI::App app;
  add_vpipe(app, options);
  configured.insert(configured.end(), typed.begin(), typed.end());
  parse(app, configured);
  options.inputs = inputs;
  complete(options, app);
  return options;
}

/// The command line counts first, then a camera's table, then the top of the file.
VpipeOptions with_config(const VpipeOptions& given, const CLI::App& app,
                         const std::vector<std::string>& typed) {
  ConfigFile config = read_config(given.config);
  const std::vector<std::string> inputs = take_values(config.options, "input");
  ConfigWords shared(app);
  shared.add(config.options);
  VpipeOptions options = options_from(shared.words, typed, given.inputs.empty() ? inputs : given.inputs);
  for (const ConfigTable& table : config.cameras) {
    const CameraTable camera = camera_of(table, given.config);
    if (std::ranges::count(options.cameras, camera.name, &VpipeOptions::name) != 0)
      throw UsageError("two cameras are named " + camera.name);
    try {
      ConfigWords own(app);
      own.add(camera.options);
      own.add(config.options);
      VpipeOptions& added = options.cameras.emplace_back(options_from(own.words, typed, {camera.input}));
      added.input_list.clear();
      added.name = camera.name;
      added.password_file = camera.password_file;
    } catch (const UsageError& error) {
      throw UsageError("the camera " + camera.name + ": " + error.what());
    }
  }
  return options;
}

}  // namespace

std::optional<VpipeOptions> parse_vpipe(int argc, char** argv) {
  VpipeOptions options;
  CLI::App app("Encodes videos as H.264 or HEVC: on the GPU if there is one, otherwise through libavcodec.",
               "vpipe");
  app.formatter(std::make_shared<HelpFormatter>());
  add_vpipe(app, options);
  const std::vector<std::string> typed = words_of(argc, argv);
  if (!parse(app, typed)) return std::nullopt;
  if (app.count("--config") > 0) {
    options = with_config(options, app, typed);
  } else {
    complete(options, app);
  }
  if (!options.info && options.inputs.empty() && options.input_list.empty() && options.cameras.empty())
    throw UsageError("name an input, as in: vpipe in.mov -o out.mp4");
  return options;
}

std::optional<BenchOptions> parse_bench(int argc, char** argv) {
  BenchOptions options;
  CLI::App app("Measures libvpipe through its public API.", "vpipe-bench");
  app.formatter(std::make_shared<HelpFormatter>());
  app.require_subcommand(1);
  add_encode(app, options);
  add_analyze(app, options);
  add_experiments(app, options);
  app.footer(R"(Examples:
  Measure the encoder alone, on frames that are already on the GPU:
    vpipe-bench encode in.mp4 --from device --frames 3000
  Measure the latency of eight cameras:
    vpipe-bench encode in.mp4 --low-latency --streams 8 --pace 30
  List the options of a subcommand:
    vpipe-bench encode --help)");
  if (!parse(app, words_of(argc, argv))) return std::nullopt;
  if (!options.experiment) check_clip_options(options);
  return options;
}

}  // namespace vpipe::tools
