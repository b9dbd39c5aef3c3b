// CLI11 is slow to compile, so this is the one source that includes it, and arguments/ has only headers.

#include <filesystem>

#include "tools/common/arguments/bench.hpp"
#include "tools/common/arguments/config.hpp"
#include "tools/common/arguments/encoding.hpp"
#include "tools/common/arguments/experiments.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

void add_writing(CLI::App& app, io::WriterOptions& writing) {
  const auto set_format = [&](const std::string& text) {
    writing.format = io::plain_word(text.substr(text.starts_with('.') ? 1 : 0));
  };
  app.add_option_function<std::string>("--format", set_format, "The container, whatever the output's name")
      ->type_name("mp4|mov|mkv|ts|flv|hls|h264");
  auto* aac = app.add_flag_callback(
      "--aac", [&] { writing.audio = io::Audio::aac; }, "Convert all audio to AAC");
  app.add_flag_callback(
         "--no-audio", [&] { writing.audio = io::Audio::none; }, "Leave the audio out")
      ->excludes(aac);
  add_choice(app, "--metadata", writing.metadata, {"safe", "all", "none"},
             "The tags to keep; safe leaves out where a video was taken");
  add_seconds(app, "--segment", writing.segment_s,
              "Cut each output into files of this length [HLS: 6, or live 2]");
}

void add_replacing(CLI::App& app, Replacing& replacing) {
  auto* yes = app.add_flag_callback(
      "-y,--yes", [&] { replacing = Replacing::always; }, "Replace outputs that exist, even at a terminal");
  app.add_flag_callback(
         "-n,--no-replace", [&] { replacing = Replacing::never; }, "Fail if an output exists")
      ->excludes(yes);
}

void add_live(CLI::App& app, VpipeOptions& options) {
  CLI::App& live = *app.add_option_group("Live", "For cameras, streams and --realtime");
  const auto add_pace = [&](const std::string& option, io::Pace pace, const std::string& help) {
    return live.add_flag_callback(
        option, [&options, pace] { options.pace = pace; }, help);
  };
  auto* realtime =
      add_pace("--realtime", io::Pace::realtime, "Read a file at its own pace, as if it were a camera");
  auto* is_live = add_pace("--live", io::Pace::live, "Take any URL or pipe for a camera")->excludes(realtime);
  add_pace("--no-live", io::Pace::unpaced, "Take a stream for a file: read it once, and drop nothing")
      ->excludes(realtime, is_live);
  live.add_flag("--look-ahead", options.look_ahead, "Smaller output, a few seconds later: no --low-latency");
  add_seconds(live, "--timeout", options.reading.timeout_s, "A source or server this silent is lost [5]");
  live.add_flag_callback(
      "--no-reconnect", [&] { options.reconnect = false; }, "End with status 1 when a source is lost");
  io::PublishOptions& publishing = options.publishing;
  add_choice(live, "--rtsp-transport", publishing.rtsp_transport, {"tcp", "udp"}, "For inputs and outputs");
  live.add_option_function<std::string>(
          "--keep", [&](const std::string& text) { publishing.keep_bytes = io::parse_bytes("--keep", text); },
          "Delete each recording's oldest segments beyond this size, as in 20G")
      ->type_name("SIZE");
}

void check_live(VpipeOptions& options) {
  io::PublishOptions& publishing = options.publishing;
  publishing.format = options.writing.format;
  publishing.segment_s = options.writing.segment_s;
  publishing.timeout_s = options.reading.timeout_s.value_or(publishing.timeout_s);
  io::validate(publishing);
  if (options.look_ahead && options.settings.low_latency)
    throw UsageError("--look-ahead cannot go with --low-latency or --intra-refresh");
  if (options.metrics == "-") throw UsageError("--metrics is written again each second, so it needs a file");
}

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

void add_vpipe(CLI::App& app, VpipeOptions& options) {
  app.footer(
      "Examples:\n"
      "  vpipe in.mov -o out.mp4 --crf 20 --preset slow --stats frames.csv\n"
      "  vpipe in.mov -o out.mp4 --qp 24 --bframes 0\n"
      "  vpipe clips/ -o 'out/{name}.mp4' --size x720\n"
      "  vpipe '/dev/video0?size=1280x720' -o cam.mp4 -o rtsp://server:8554/cam\n"
      "  vpipe rtsp://10.0.0.5/live rtsp://10.0.0.6/live -o 'cam{n}/%F_%H-%M-%S.mp4' --segment 60 --keep "
      "20G");
  app.add_option("INPUT", options.inputs,
                 "Files, folders, cameras, URLs, stills as in '*.png' or %04d.png, or - for standard input")
      ->type_name("");
  app.add_option(
         "-o,--output", options.outputs,
         ".mp4 .mov .mkv .ts .flv .m3u8; raw H.264 as .bin .h264 .264 or -; an rtsp, rtmp, srt or udp URL; "
         "{name} or {n} for each input. It may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_replacing(app, options.replacing);
  app.add_option("--config", options.config, "Read options, and a table for each camera")
      ->type_name("F.toml");
  app.add_flag("--strict", options.reading.strict, "Fail an input that is damaged or incomplete");
  add_writing(app, options.writing);
  add_encode_options(app, options);
  add_choice(app, "--decoder", options.decoding, {"auto", "cpu", "nvdec"}, "Where to decode");
  add_number<int>(app, "--jobs", options.jobs, "Most inputs open at once [by the machine, 2 to 5]");
  add_number<std::int64_t>(app, "--frames", options.frames, "Stop after this many frames");
  app.add_option("--recon", options.recon, "Write the pictures that a decoder will show")->type_name("F.y4m");
  app.add_option("--summary", options.summary, "Write the figures of the whole run")->type_name("F.json");
  app.add_option("--metrics", options.metrics, "Keep a text file for Prometheus")->type_name("F.prom");
  app.add_flag("--info", options.info, "Show the build, the GPUs, and what would run or why not");
  add_live(app, options);
}

void complete(VpipeOptions& options, const CLI::App& app) {
  options.gop_was_given = app.count("--gop") > 0;
  take_input_format(options, options.inputs);
  check(options);
  check_live(options);
  if (options.jobs && (*options.jobs < 1 || *options.jobs > kMostStreams)) {
    throw UsageError("--jobs must be from 1 to " + std::to_string(kMostStreams));
  }
  const bool needs_output = !options.info && !options.inputs.empty();
  if (needs_output && (options.outputs.empty() || std::ranges::count(options.outputs, "") > 0))
    throw UsageError("name an output, as in: -o out.mp4");
  options.settings.statistics = !options.stats.empty();
  options.settings.reconstruction = !options.recon.empty();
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
  CLI::App app("Encodes videos as H.264: on the GPU if there is one, otherwise through libavcodec.", "vpipe");
  add_vpipe(app, options);
  const std::vector<std::string> typed = words_of(argc, argv);
  if (!parse(app, typed)) return std::nullopt;
  if (app.count("--config") > 0) {
    options = with_config(options, app, typed);
  } else {
    complete(options, app);
  }
  if (!options.info && options.inputs.empty() && options.cameras.empty())
    throw UsageError("name an input, as in: vpipe in.mov -o out.mp4");
  return options;
}

std::optional<BenchOptions> parse_bench(int argc, char** argv) {
  BenchOptions options;
  CLI::App app("Measures libvpipe through its public API.", "vpipe-bench");
  app.require_subcommand(1);
  add_encode(app, options);
  add_analyze(app, options);
  add_experiments(app, options);
  if (!parse(app, words_of(argc, argv))) return std::nullopt;
  if (!options.experiment) check_clip_options(options);
  return options;
}

}  // namespace vpipe::tools
