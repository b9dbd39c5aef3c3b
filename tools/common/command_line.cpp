// Both programs' options are here because CLI11 is slow to compile.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <string_view>
#include <vector>

#include "common/options.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

constexpr int kMostStreams = 1024;

// CLI11's own conversion reads 010 as octal, and an empty word as 0.
template <class Number>
Number to_number(const std::string& option, std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && std::isfinite(number)) return number;
  throw UsageError(option + " takes a " + (std::is_integral_v<Number> ? "whole number" : "number") +
                   ", not '" + std::string(text) + "'");
}

template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& option, Target& target, const std::string& help) {
  const auto store = [option, &target](const std::string& text) { target = to_number<Number>(option, text); };
  return app.add_option_function<std::string>(option, store, help)->type_name("N");
}

/// 4000000, 4000k or 4M. The multipliers are decimal, as FFmpeg's are.
std::int64_t to_bits(const std::string& option, std::string_view text) {
  constexpr double kMostBits = 1e18;  // Only so that it converts: `validate` has the range.
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string_view suffix(end, text.end());
  const double unit = suffix.empty()                   ? 1
                      : suffix == "k" || suffix == "K" ? 1e3
                      : suffix == "m" || suffix == "M" ? 1e6
                      : suffix == "g" || suffix == "G" ? 1e9
                                                       : 0;
  const double bits = number * unit;
  if (error == std::errc() && bits >= 1 && bits <= kMostBits) return std::llround(bits);
  throw UsageError(option + " takes a number of bits above 0, as in 4M, 2.5M, 800k or 4000000, not '" +
                   std::string(text) + "'");
}

/// 500M, 20G or 1T, which are decimal; or 512MiB and its kin.
std::int64_t to_bytes(const std::string& option, const std::string& text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const std::string suffix = CLI::detail::to_lower(end);
  const auto prefix = suffix.empty() ? std::string::npos : std::string_view("kmgt").find(suffix[0]);
  const std::string unit = suffix.substr(prefix != std::string::npos ? 1 : 0);
  const double bytes = number * std::pow(unit.starts_with('i') ? 1024 : 1000, prefix + 1);
  const bool is_unit = unit.empty() || unit == "b" || unit == "i" || unit == "ib";
  if (error == std::errc() && is_unit && bytes >= 1 && bytes <= 1e18) return std::llround(bytes);
  throw UsageError(option + " takes a number of bytes, as in 500M, 20G or 1T, not '" + text + "'");
}

void add_bits(CLI::App& app, const std::string& option, std::optional<std::int64_t>& target,
              const std::string& help) {
  const auto store = [option, &target](const std::string& text) { target = to_bits(option, text); };
  app.add_option_function<std::string>(option, store, help)->type_name("BITS");
}

/// `names` are in the order of the values of `Choice`.
template <class Choice>
void add_choice(CLI::App& app, const std::string& option, Choice& target,
                const std::vector<std::string>& names, const std::string& help) {
  const std::string menu = CLI::detail::join(names, "|");
  const auto store = [=, &target](const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw UsageError(option + " takes " + menu + ", not '" + name + "'");
    target = static_cast<Choice>(found - names.begin());
  };
  const std::string& current = names.at(static_cast<std::size_t>(target));
  app.add_option_function<std::string>(option, store, help + " [" + current + "]")->type_name(menu);
}

void set_device(EncodeOptions& options, const std::string& name) {
  constexpr std::string_view kIndexed = "cuda:";
  if (name.starts_with(kIndexed)) {
    for (const std::string& index : CLI::detail::split(name.substr(kIndexed.size()) + ",", ',')) {
      const std::size_t skipped = index.starts_with(kIndexed) ? kIndexed.size() : 0;
      options.gpus.push_back(to_number<int>("--device cuda:N", index.substr(skipped)));
    }
    options.settings.gpu = options.gpus.front();
  }
  if (name == "cuda" || !options.gpus.empty()) {
    options.device = Device::cuda;
  } else if (name == "cpu") {
    options.device = Device::cpu;
  } else if (name != "auto") {
    throw UsageError("--device takes auto|cpu|cuda[:N,...], not '" + name + "'");
  }
}

std::string or_else(int value) {
  return " [" + std::to_string(value) + "]";
}

void add_settings(CLI::App& app, Settings& settings) {
  add_choice(app, "--preset", settings.preset, {"fast", "medium", "slow"}, "Speed against size");
  app.add_flag("--low-latency", settings.low_latency, "No reordering and no look-ahead [on for live inputs]");
  add_choice(app, "--profile", settings.profile, {"baseline", "main", "high"}, "The richest profile allowed");
  add_choice(app, "--tune", settings.tune, {"visual", "psnr", "ssim"}, "What quality is judged by");
  add_number<double>(app, "--crf", settings.crf,
                     "Quality, 0 to 51; lower is better and larger" + or_else(static_cast<int>(kDefaultCrf)));
  add_number<int>(app, "--qp", settings.qp, "A fixed quantiser, 0 to 51, in place of --crf");
  add_bits(app, "--bitrate", settings.bitrate, "Average bits a second, as in 4M or 800k, in place of --crf");
  add_bits(app, "--maxrate", settings.maxrate, "A cap on --bitrate or --crf; equal to --bitrate, it is CBR");
  const auto set_buffer = [&](const std::string& text) {
    settings.one_frame_buffer = text == "frame";
    if (!settings.one_frame_buffer) settings.bufsize = to_bits("--bufsize", text);
  };
  app.add_option_function<std::string>("--bufsize", set_buffer,
                                       "The cap's buffer [1 s]; with no --maxrate, it is CBR")
      ->type_name("BITS|frame");
  app.add_flag_callback(
      "--intra-refresh", [&] { settings.intra_refresh = settings.low_latency = true; },
      "A band of intra blocks every --gop frames, in place of key frames; implies --low-latency");
  add_number<int>(app, "--bframes", settings.bframes, "Most B-frames in a row, 0 to 16 [the preset's]");
  add_number<int>(app, "--gop", settings.gop,
                  "Most frames from one key frame to the next" + or_else(settings.gop));
  add_number<int>(app, "--slices", settings.slices, "Slices in each picture" + or_else(settings.slices));
  add_number<int>(app, "--denoise", settings.denoise, "Spatial filter, 0 to 10" + or_else(settings.denoise));
  add_number<double>(app, "--gpu-timeout", settings.gpu_timeout_s,
                     "Fail if the GPU finishes nothing for this long [30; live, 10; emulated, 600]")
      ->type_name("SECONDS");
}

/// A side may be left out, or be -1 or -2 as in FFmpeg; it is then 0.
io::Size to_size(const std::string& option, const std::string& text) {
  const auto times = text.find_first_of("xX:");
  const auto side = [&](const std::string& part) {
    return part.empty() || part == "-1" || part == "-2" ? 0 : to_number<int>(option + "'s side", part);
  };
  const io::Size size = times == std::string::npos
                            ? io::Size()
                            : io::Size{side(text.substr(0, times)), side(text.substr(times + 1))};
  if (size.width == 0 && size.height == 0)
    throw UsageError(option + " takes WxH, as in 1280x720, not '" + text + "'");
  return size;
}

/// 30, 30000/1001, or a decimal; 29.97 and its kin are the NTSC rates.
Rational to_rate(const std::string& option, const std::string& text) {
  if (const auto slash = text.find('/'); slash != std::string::npos) {
    return {to_number<int>(option, text.substr(0, slash)), to_number<int>(option, text.substr(slash + 1))};
  }
  const auto rate = to_number<double>(option, text);
  if (rate < 0.001 || rate > 10'000) throw UsageError(option + " must be from 0.001 to 10000");
  const auto whole = static_cast<int>(std::lround(rate));
  if (whole >= 24 && whole % 6 == 0 && std::abs(rate - whole / 1.001) < 0.005) return {1000 * whole, 1001};
  const auto thousandths = static_cast<int>(std::lround(1000 * rate));
  const int divisor = std::gcd(thousandths, 1000);
  return {thousandths / divisor, 1000 / divisor};
}

void add_reading(CLI::App& app, EncodeOptions& options) {
  io::ReaderOptions& reading = options.reading;
  const auto add_size = [&](const std::string& option, io::Size& size, const std::string& help) {
    const auto store = [option, &size](const std::string& text) { size = to_size(option, text); };
    return app.add_option_function<std::string>(option, store, help)->type_name("WxH");
  };
  add_size("--size", reading.size, "Scale to this size; 1280x or x720 keeps the shape");
  app.add_flag_callback(
      "--no-deinterlace", [&] { reading.deinterlace = false; }, "Encode interlaced frames as they are");
  add_size("--input-size", reading.raw_size, "The input is raw video of this size; or a camera's size");
  app.add_option("--input-format", options.input_format,
                 "Its pixel format, by FFmpeg's name [yuv420p]; or a camera's, such as mjpeg or yuyv")
      ->type_name("NAME");
  app.add_option_function<std::string>(
         "--input-rate", [&](const std::string& text) { reading.frame_rate = to_rate("--input-rate", text); },
         "The frame rate of raw video, images, a bare stream or a camera [its own, or 25; 30]")
      ->type_name("FPS");
}

void add_writing(CLI::App& app, io::WriterOptions& writing) {
  app.add_option("--format", writing.format, "The container, whatever the output's name")
      ->type_name("mp4|mov|mkv|ts|flv|hls|h264");
  auto* aac = app.add_flag_callback(
      "--aac", [&] { writing.audio = io::Audio::aac; }, "Convert all audio to AAC");
  app.add_flag_callback(
         "--no-audio", [&] { writing.audio = io::Audio::none; }, "Leave the audio out")
      ->excludes(aac);
}

void add_device(CLI::App& app, EncodeOptions& options) {
  app.add_option_function<std::string>(
         "--device", [&](const std::string& name) { set_device(options, name); }, "Where to run [auto]")
      ->type_name("auto|cpu|cuda[:N,...]");
}

void add_encode_options(CLI::App& app, EncodeOptions& options) {
  add_reading(app, options);
  add_settings(app, options.settings);
  add_device(app, options);
  app.add_option("--encoder", options.encoder, "Ours, or one of libavcodec's such as libx264 [auto]")
      ->type_name("auto|gpu|NAME");
  app.add_option("--stats", options.stats, "Write a row of figures for each frame")->type_name("F.csv");
  app.add_option("--trace", options.trace, "Write a timeline for Perfetto")->type_name("F.json");
  app.add_option("--report", options.report, "Write a page that names the bottleneck")->type_name("F.html");
  auto* quiet = app.add_flag_callback(
      "-q,--quiet", [&] { options.verbosity = Verbosity::quiet; }, "Print only warnings and errors");
  auto* verbose = app.add_flag_callback(
      "-v,--verbose", [&] { options.verbosity = Verbosity::verbose; }, "Print FFmpeg's warnings too");
  quiet->excludes(verbose);
}

void add_clip(CLI::App& app, BenchOptions& options) {
  app.add_option("INPUT", options.input, "A video file, a URL, or - for standard input")
      ->type_name("")
      ->required();
  add_choice(app, "--from", options.from_device, {"host", "device"}, "The memory that holds the clip");
}

void add_analyze(CLI::App& bench, BenchOptions& options) {
  CLI::App& app =
      *bench.add_subcommand("analyze", "Loop it through the look-ahead, and then a motion search");
  app.callback([&] { options.analyze = true; });
  add_clip(app, options);
  add_reading(app, options);
  add_device(app, options);
  add_number<std::int64_t>(app, "--frames", options.frames, "Frames to analyse [the clip's]");
  add_number<int>(app, "--depth", options.depth,
                  "Frames that the look-ahead looks ahead" + or_else(options.depth));
  add_number<int>(app, "--block-size", options.search.block_size,
                  "Of the search: 8, 16, 32 or 64" + or_else(options.search.block_size));
  add_number<int>(app, "--range", options.search.range,
                  "Of the search, 0 to 64" + or_else(options.search.range));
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

/// A camera's format is checked with the rest of its options.
void take_input_format(EncodeOptions& options, const std::vector<std::string>& inputs) {
  if (options.input_format.empty() || (!inputs.empty() && std::ranges::all_of(inputs, io::is_camera))) return;
  if (options.reading.raw_size.width != 0) {
    options.reading.raw_format = options.input_format;
  } else if (std::ranges::none_of(inputs, io::is_camera)) {
    throw UsageError("--input-format needs --input-size, unless the input is a camera");
  }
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

void check(const EncodeOptions& options) {
  if (std::ranges::any_of(options.gpus, [](int gpu) { return gpu < 0; }))
    throw UsageError("a GPU's index is 0 or more");
  validate(options.settings);
  validate(options.reading);
  if (options.frames && *options.frames < 1) throw UsageError("--frames must be at least 1");
  if (options.device == Device::cpu && options.encoder == "gpu") {
    throw UsageError("--encoder gpu cannot run on --device cpu");
  }
  if (options.device == Device::cuda && options.encoder != "gpu" && options.encoder != "auto") {
    throw UsageError("--device cuda needs the GPU encoder, not --encoder " + options.encoder);
  }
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
  CLI::App& encode = *app.add_subcommand("encode", "Loop a decoded clip through the encoder, and print JSON");
  add_clip(encode, options);
  encode.add_option("-o,--output", options.output, "Write the first stream: .bin, .h264 or .264")
      ->type_name("FILE");
  add_encode_options(encode, options);
  add_number<std::int64_t>(encode, "--frames", options.frames, "Frames for each stream [the clip's]");
  add_number<int>(encode, "--streams", options.streams, "Encoders that run at once [1]");
  add_number<double>(encode, "--pace", options.pace, "Submit at this rate [as fast as possible]")
      ->type_name("FPS");
  encode
      .add_flag("--stagger", options.stagger,
                "Spread the streams over a frame's time, as unsynchronised cameras are")
      ->needs("--pace");
  add_number<int>(encode, "--frames-held", options.settings.frames_held,
                  "With --low-latency, 2 to 12 [12; with --pace, 2]");
  add_analyze(app, options);
  if (!parse(app, argc, argv)) return std::nullopt;

  take_input_format(options, {});
  check(options);
  if (options.streams < 1 || options.streams > kMostStreams) {
    throw UsageError("--streams must be from 1 to " + std::to_string(kMostStreams));
  }
  if (options.pace && *options.pace <= 0) throw UsageError("--pace must be more than 0");
  if (options.output == "-") throw UsageError("standard output carries the results, so -o needs a file");
  if (options.from_device && options.analyze && options.device == Device::cpu)
    throw UsageError("--from device needs a GPU");
  if (options.from_device && options.encoder == "auto" && options.device != Device::cpu)
    options.encoder = "gpu";
  if (options.from_device && options.encoder != "gpu")
    throw UsageError("--from device needs the GPU encoder");
  return options;
}

}  // namespace vpipe::tools
