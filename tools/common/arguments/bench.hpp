// The subcommands of `vpipe-bench` that take a clip.
#pragma once

#include "tools/common/arguments/encoding.hpp"

namespace vpipe::tools {

inline void add_clip(CLI::App& app, BenchOptions& options) {
  app.add_option("INPUT", options.input, "A video file, a URL, or - for standard input")
      ->type_name("")
      ->required();
  add_choice(app, "--from", options.from_device, {"host", "device"}, "The memory that holds the clip");
}

inline void add_encode(CLI::App& bench, BenchOptions& options) {
  CLI::App& encode =
      *bench.add_subcommand("encode", "Loop a decoded clip through the encoder, and print JSON");
  add_clip(encode, options);
  encode.add_option("-o,--output", options.output, "Write the first stream: .bin, .h264 or .264")
      ->type_name("FILE");
  add_encode_options(encode, options);
  add_number<std::int64_t>(encode, "--frames", options.frames, "Frames for each stream [the clip's]");
  add_number<int>(encode, "--streams", options.streams, "Encoders that run at once [1]");
  const auto set_pace = [&](const std::string& text) {
    const Rational rate = io::parse_rate("--pace", text);
    options.pace = rate.den > 0 ? 1.0 * rate.num / rate.den : 0;
  };
  encode.add_option_function<std::string>("--pace", set_pace, "Submit at this rate [as fast as possible]")
      ->type_name("FPS");
  encode
      .add_flag("--stagger", options.stagger,
                "Spread the streams over a frame's time, as unsynchronised cameras are")
      ->needs("--pace");
  add_number<int>(encode, "--frames-held", options.settings.frames_held,
                  "With --low-latency, 2 to 12 [12; with --pace, 2]");
}

inline void add_analyze(CLI::App& bench, BenchOptions& options) {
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

inline void check_clip_options(BenchOptions& options) {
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
}

}  // namespace vpipe::tools
