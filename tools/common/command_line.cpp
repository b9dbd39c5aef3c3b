// CLI11 is slow to compile, so this is the one source that includes it, and arguments/ has only headers.

#include <filesystem>

#include "common/arguments/bench.hpp"
#include "common/arguments/encoding.hpp"
#include "common/arguments/experiments.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

void add_writing(CLI::App& app, io::WriterOptions& writing) {
  app.add_option("--format", writing.format, "The container, whatever the output's name")
      ->type_name("mp4|mov|mkv|ts|flv|hls|h264");
  auto* aac = app.add_flag_callback(
      "--aac", [&] { writing.audio = io::Audio::aac; }, "Convert all audio to AAC");
  app.add_flag_callback(
         "--no-audio", [&] { writing.audio = io::Audio::none; }, "Leave the audio out")
      ->excludes(aac);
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
  add_number<double>(live, "--timeout", options.reading.timeout_s,
                     "A source or server this silent is lost [5]")
      ->type_name("SECONDS");
  live.add_flag_callback(
      "--no-reconnect", [&] { options.reconnect = false; }, "End with status 1 when a source is lost");
  io::PublishOptions& publishing = options.publishing;
  add_choice(live, "--rtsp-transport", publishing.rtsp_transport, {"tcp", "udp"}, "For inputs and outputs");
  add_number<double>(live, "--segment", publishing.segment_s, "Cut recordings, and HLS [2], into this length")
      ->type_name("SECONDS");
  live.add_option_function<std::string>(
          "--keep", [&](const std::string& text) { publishing.keep_bytes = to_bytes("--keep", text); },
          "Delete each recording's oldest segments beyond this size, as in 20G")
      ->type_name("SIZE");
  live.add_option("--metrics", options.metrics, "Keep a text file for Prometheus")->type_name("F.prom");
}

void check_live(VpipeOptions& options) {
  io::PublishOptions& publishing = options.publishing;
  publishing.format = options.writing.format;
  publishing.timeout_s = options.reading.timeout_s.value_or(publishing.timeout_s);
  if (publishing.keep_bytes && !publishing.segment_s)
    throw UsageError("--keep deletes the oldest segments, so it needs --segment");
  if (options.look_ahead && options.settings.low_latency)
    throw UsageError("--look-ahead cannot go with --low-latency or --intra-refresh");
  if (options.metrics == "-") throw UsageError("--metrics is written again each second, so it needs a file");
}

bool parse(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", "vpipe " + version());
  std::vector<std::string> words(std::make_reverse_iterator(argv + argc),
                                 std::make_reverse_iterator(argv + 1));
  for (std::string& word : words) {
    // A shell's *.mp4 may bring a file whose name looks like an option.
    std::error_code ignored;
    if (word.starts_with('-') && word.find('.') != std::string::npos &&
        std::filesystem::exists(word, ignored))
      word.insert(0, "./");
  }
  try {
    app.parse(words);  // It takes them last first.
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

std::optional<VpipeOptions> parse_vpipe(int argc, char** argv) {
  VpipeOptions options;
  CLI::App app("Encodes videos as H.264: on the GPU if there is one, otherwise through libavcodec.", "vpipe");
  app.footer(
      "Examples:\n"
      "  vpipe in.mov -o out.mp4 --crf 20 --preset slow --stats frames.csv\n"
      "  vpipe in.mov -o out.mp4 --qp 24 --bframes 0\n"
      "  vpipe clips/ -o 'out/{name}.mp4' --size x720\n"
      "  vpipe '/dev/video0?size=1280x720' -o cam.mp4 -o rtsp://server:8554/cam\n"
      "  vpipe rtsp://10.0.0.5/live rtsp://10.0.0.6/live -o 'cam{n}/%F_%H-%M-%S.mp4' --segment 60 --keep "
      "20G");
  app.add_option("INPUT", options.inputs,
                 "Files, folders, cameras, URLs, images as in %04d.png, or - for standard input")
      ->type_name("");
  app.add_option(
         "-o,--output", options.outputs,
         ".mp4 .mov .mkv .ts .flv .m3u8; raw H.264 as .bin .h264 .264 or -; an rtsp, rtmp, srt or udp URL; "
         "{name} or {n} for each input. It may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_writing(app, options.writing);
  add_encode_options(app, options);
  add_choice(app, "--decoder", options.decoding, {"auto", "cpu", "nvdec"}, "Where to decode");
  add_number<int>(app, "--jobs", options.jobs, "Most inputs open at once [by the machine, 2 to 5]");
  add_number<std::int64_t>(app, "--frames", options.frames, "Stop after this many frames");
  app.add_option("--recon", options.recon, "Write the pictures that a decoder will show")->type_name("F.y4m");
  app.add_option("--summary", options.summary, "Write the figures of the whole run")->type_name("F.json");
  app.add_flag("--info", options.info, "Show the build, the GPUs, and what would run or why not");
  add_live(app, options);
  if (!parse(app, argc, argv)) return std::nullopt;

  options.gop_was_given = app.count("--gop") > 0;
  take_input_format(options, options.inputs);
  check(options);
  check_live(options);
  if (options.jobs && (*options.jobs < 1 || *options.jobs > kMostStreams)) {
    throw UsageError("--jobs must be from 1 to " + std::to_string(kMostStreams));
  }
  if (!options.info && options.inputs.empty())
    throw UsageError("name an input, as in: vpipe in.mov -o out.mp4");
  if (!options.info && (options.outputs.empty() || std::ranges::count(options.outputs, "") > 0))
    throw UsageError("name an output, as in: -o out.mp4");
  options.settings.statistics = !options.stats.empty();
  options.settings.reconstruction = !options.recon.empty();
  return options;
}

std::optional<BenchOptions> parse_bench(int argc, char** argv) {
  BenchOptions options;
  CLI::App app("Measures libvpipe through its public API.", "vpipe-bench");
  app.require_subcommand(1);
  add_encode(app, options);
  add_analyze(app, options);
  add_experiments(app, options);
  if (!parse(app, argc, argv)) return std::nullopt;
  if (!options.experiment) check_clip_options(options);
  return options;
}

}  // namespace vpipe::tools
