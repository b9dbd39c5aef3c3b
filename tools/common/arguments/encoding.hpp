// The options that `vpipe` and `vpipe-bench encode` share.
#pragma once

#include "tools/common/arguments/values.hpp"

namespace vpipe::tools {

inline constexpr int kMostStreams = 1024;

inline void set_device(EncodeOptions& options, const std::string& typed) {
  const std::string name = io::plain_word(typed);
  options.gpus = to_gpus(name);
  if (!options.gpus.empty()) options.settings.gpu = options.gpus.front();
  if (name == "cuda" || !options.gpus.empty()) {
    options.device = Device::cuda;
  } else if (name == "cpu") {
    options.device = Device::cpu;
  } else if (name != "auto") {
    throw UsageError("--device takes auto|cpu|cuda[:N,...], not '" + typed + "'");
  }
}

inline void add_settings(CLI::App& app, Settings& settings) {
  add_choice(app, "--preset", settings.preset, {"fast", "medium", "slow"}, "Speed against size");
  app.add_flag("--low-latency", settings.low_latency, "No reordering and no look-ahead [on for live inputs]");
  add_choice(app, "--profile", settings.profile, {"baseline", "main", "high"}, "The richest profile allowed");
  add_choice(app, "--tune", settings.tune, {"visual", "psnr", "ssim"}, "What quality is judged by");
  add_number<double>(app, "--crf", settings.crf,
                     "Quality, 0 to 51; lower is better and larger" + or_else(static_cast<int>(kDefaultCrf)));
  add_number<int>(app, "--qp", settings.qp, "A fixed quantiser, 0 to 51, in place of --crf");
  add_bits(app, "--bitrate", settings.bitrate,
           "Average bits a second, as in 4Mbps or 800k, in place of --crf");
  add_bits(app, "--maxrate", settings.maxrate, "A cap on --bitrate or --crf; equal to --bitrate, it is CBR");
  const auto set_buffer = [&](const std::string& text) {
    settings.one_frame_buffer = io::plain_word(text) == "frame";
    if (!settings.one_frame_buffer) settings.bufsize = io::parse_bits("--bufsize", text);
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
  add_seconds(app, "--gpu-timeout", settings.gpu_timeout_s,
              "Fail if the GPU finishes nothing for this long [30; live, 10; emulated, 600]");
}

inline void add_reading(CLI::App& app, EncodeOptions& options) {
  io::ReaderOptions& reading = options.reading;
  const auto add_size = [&](const std::string& option, io::Size& size, auto parse, const std::string& help) {
    const auto store = [option, &size, parse](const std::string& text) { size = parse(option, text); };
    return app.add_option_function<std::string>(option, store, help)->type_name("WxH");
  };
  add_size("--size", reading.size, io::parse_size, "Scale to this size; 1280x or x720 keeps the shape");
  add_choice(app, "--deinterlace", reading.deinterlacing, {"frames", "fields"},
             "What becomes a frame; fields gives 50p from 50i");
  app.add_flag_callback(
         "--no-deinterlace", [&] { reading.deinterlace = false; }, "Encode interlaced frames as they are")
      ->excludes("--deinterlace");
  add_choice(app, "--hdr", reading.hdr, {"auto", "tonemap", "keep"},
             "HLG and PQ are tone-mapped to SDR, unless they are kept");
  app.add_option_function<std::string>(
         "--background", [&](const std::string& name) { reading.background = io::color_named(name); },
         "Under transparent pictures, as in black or '#336699' [white]")
      ->type_name("COLOUR");
  add_size("--input-size", reading.raw_size, io::parse_source_size,
           "The input is raw video of this size; or a camera's size");
  add_word(app, "--input-format", options.input_format,
           "Its pixel format, by FFmpeg's name [yuv420p]; or a camera's, such as mjpeg or yuyv")
      ->type_name("NAME");
  app.add_option_function<std::string>(
         "--input-rate",
         [&](const std::string& text) { reading.frame_rate = io::parse_rate("--input-rate", text); },
         "The frame rate of raw video, images, a bare stream or a camera [its own, or 25; 30]")
      ->type_name("FPS");
}

inline void add_device(CLI::App& app, EncodeOptions& options) {
  app.add_option_function<std::string>(
         "--device", [&](const std::string& name) { set_device(options, name); }, "Where to run [auto]")
      ->type_name("auto|cpu|cuda[:N,...]");
}

inline void add_encode_options(CLI::App& app, EncodeOptions& options) {
  add_reading(app, options);
  add_settings(app, options.settings);
  add_device(app, options);
  add_word(app, "--encoder", options.encoder, "Ours, or one of libavcodec's such as libx264 [auto]")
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

/// A camera's format is checked with the rest of its options.
inline void take_input_format(EncodeOptions& options, const std::vector<std::string>& inputs) {
  if (options.input_format.empty() || (!inputs.empty() && std::ranges::all_of(inputs, io::is_camera))) return;
  if (options.reading.raw_size.width != 0) {
    options.reading.raw_format = options.input_format;
  } else if (std::ranges::none_of(inputs, io::is_camera)) {
    throw UsageError("--input-format needs --input-size, unless the input is a camera");
  }
}

inline void check(const EncodeOptions& options) {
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

}  // namespace vpipe::tools
