// The subcommands of `vpipe-bench` that take a clip.
#pragma once

#include "tools/common/arguments/encoding.hpp"

namespace vpipe::tools {

inline void add_benchmark_section(CLI::App& app, BenchOptions& options) {
  app.add_option("INPUT", options.input, "A video file, a URL, or - for standard input")
      ->type_name("")
      ->required();
  begin_section(app, "Benchmark");
  add_choice(app, "--from", options.from_device, {"host", "device"},
             "The memory that holds the decoded clip");
  add_number<std::int64_t>(
      app, "--frames", options.frames,
      "The frames to run, for each stream; the clip is looped" + by_default("the length of the clip"));
}

/// Several of NVENC's presets stand for one of ours, and differ in their B-frames.
inline void check_nvenc_options(const CLI::App& app, BenchOptions& options) {
  if (!options.through_nvenc) {
    if (app.count("--buffers") > 0) throw UsageError("--buffers needs --through nvenc");
    return;
  }
  for (const std::string flag : {"--pace", "--frames-held", "--denoise", "--stats", "--report", "--psnr"}) {
    if (app.count(flag) > 0) throw UsageError(flag + " cannot go with --through nvenc");
  }
  if (options.reading.bit_depth > 8) throw UsageError("--through nvenc sends frames of 8 bits");
  options.reading.bit_depth = 8;
  if (options.buffers < 1 || options.buffers > 1024) throw UsageError("--buffers must be from 1 to 1024");
  if (options.gpus.size() > 1 || options.device == Device::cpu ||
      (options.encoder != "auto" && options.encoder != "gpu"))
    throw UsageError("--through nvenc needs the GPU encoder, on one GPU");
  options.encoder = "gpu";
  if (app.count("--preset") == 0) return;
  const std::string name = io::plain_word(app.get_option("--preset")->results().back());
  if (name.size() != 2) throw UsageError("with --through nvenc, --preset takes p1 to p7, not '" + name + "'");
  options.nvenc_preset = name[1] - '0';
}

inline void add_encode(CLI::App& bench, BenchOptions& options) {
  CLI::App& app = *bench.add_subcommand("encode", "Loop a decoded clip through the encoder, and print JSON");
  add_benchmark_section(app, options);
  add_number<int>(app, "--streams", options.streams,
                  "The encoders that run at once" + by_default(options.streams));
  add_choice(app, "--through", options.through_nvenc, {"library", "nvenc"}, "The API to drive");
  add_number<int>(
      app, "--buffers", options.buffers,
      "With --through nvenc, the frames that a session may have in flight" + by_default(options.buffers));
  app.callback([&] {
    take_implied_codec(app, options.settings, {options.output});
    check_nvenc_options(app, options);
  });
  const auto set_pace = [&](const std::string& text) {
    const Rational rate = io::parse_rate("--pace", text);
    options.pace = rate.den > 0 ? 1.0 * rate.num / rate.den : 0;
  };
  app.add_option_function<std::string>("--pace", set_pace,
                                       "Submit frames at this rate" + by_default("as fast as possible"))
      ->type_name("FPS");
  app.add_flag("--stagger", options.stagger,
               "With --pace, spread the streams over a frame's time, as unsynchronised cameras are")
      ->needs("--pace");
  add_number<int>(
      app, "--frames-held", options.settings.frames_held,
      "The frames that a --low-latency encoder may hold, 2 to 12" + by_default("12; 2 with --pace"));
  add_file(app, "-o,--output", options.output, "FILE", "Write the first stream, as .h264, .hevc or .bin");
  add_encoder_sections(app, options);
  add_input_section(app, options);
  add_reports_section(app, options);
  app.add_flag_callback(
         "--no-psnr", [&] { options.repeats_for_psnr = false; },
         "Leave out the untimed repeat that finds the PSNR when the timed run does not measure it")
      ->excludes("--psnr");
  add_general_section(app, options);
}

inline void add_analyze(CLI::App& bench, BenchOptions& options) {
  CLI::App& app =
      *bench.add_subcommand("analyze", "Loop a clip through the look-ahead, and then a motion search");
  app.callback([&] { options.analyze = true; });
  add_benchmark_section(app, options);
  add_number<int>(app, "--depth", options.depth,
                  "The depth of the look-ahead, in frames" + by_default(options.depth));
  add_number<int>(app, "--block-size", options.search.block_size,
                  "The block size of the search: 8, 16, 32 or 64" + by_default(options.search.block_size));
  add_number<int>(app, "--range", options.search.range,
                  "The range of the search, 0 to 64" + by_default(options.search.range));
  add_picture_section(app, options.reading);
  add_device_section(app, options);
  add_input_section(app, options);
  begin_general_section(app);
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
