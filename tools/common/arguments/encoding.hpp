// The options that `vpipe` and `vpipe-bench encode` share. Each function starts a section of --help, to which
// a program may then add options of its own.
#pragma once

#include "tools/common/arguments/help.hpp"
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

inline void add_quality_section(CLI::App& app, Settings& settings) {
  begin_section(app, "Quality and rate");
  add_number<double>(app, "--crf", settings.crf,
                     "Constant quality, 0 to 51; lower is better and larger" + by_default("23; 28 for HEVC"));
  add_number<int>(app, "--qp", settings.qp, "A fixed quantiser, 0 to 51, in place of --crf");
  app.add_flag("--lossless", settings.lossless, "Keep every sample exactly; it needs --codec hevc");
  add_parsed(app, "--bitrate", settings.bitrate, io::parse_bits, "BITS",
             "The average bits a second, as in 4Mbps or 800k, in place of --crf");
  add_parsed(app, "--maxrate", settings.maxrate, io::parse_bits, "BITS",
             "Cap --bitrate or --crf at this VBV rate; equal to --bitrate, it gives CBR");
  const auto set_buffer = [&](const std::string& text) {
    settings.one_frame_buffer = io::plain_word(text) == "frame";
    if (!settings.one_frame_buffer) settings.bufsize = io::parse_bits("--bufsize", text);
  };
  app.add_option_function<std::string>("--bufsize", set_buffer,
                                       "The size of the VBV buffer; without --maxrate, it gives CBR" +
                                           by_default("one second of --maxrate"))
      ->type_name("BITS|frame");
  add_parsed(app, "--preset", settings.preset, io::parse_preset, "ultrafast|fast|medium|slow",
             "A slower preset makes smaller files; x264's other names and NVENC's p1 to p7 stand for the "
             "nearest of these" +
                 by_default("medium"));
  add_choice(app, "--tune", settings.tune, {"visual", "psnr", "ssim"},
             "The measure of quality to encode for");
}

inline void add_stream_section(CLI::App& app, Settings& settings) {
  begin_section(app, "Stream structure");
  add_parsed(app, "--codec", settings.codec, io::parse_codec, "h264|hevc",
             "HEVC makes smaller files, and H.264 plays everywhere" +
                 by_default("h264, unless the output is raw HEVC"));
  add_choice(app, "--profile", settings.profile, {"baseline", "main", "high"},
             "The highest H.264 profile that the stream may use");
  add_number<int>(app, "--gop", settings.gop,
                  "The most frames from one key frame to the next" + by_default(settings.gop));
  add_number<int>(app, "--bframes", settings.bframes,
                  "The most B-frames in a row, 0 to 16" +
                      by_default("7 or 15 on a GPU; libx264 and libx265 have their own"));
  add_number<int>(app, "--b-layers", settings.b_layers,
                  "The most layers of B-frames; with 1, none is a reference" + by_default(settings.b_layers));
  add_number<int>(app, "--rc-lookahead", settings.look_ahead,
                  "The most frames to wait for beyond the B-frames, 0 to 48" + by_default("the preset's"));
  app.add_flag_callback(
      "--no-scene-cuts", [&] { settings.scene_cuts = false; }, "Put key frames only every --gop frames");
  app.add_flag_callback(
      "--no-long-term-refs", [&] { settings.long_term_references = false; },
      "With --low-latency, keep no old picture of a fixed camera's background");
  add_number<int>(app, "--slices", settings.slices,
                  "The slices in each picture of H.264" + by_default(settings.slices));
  app.add_flag("--low-latency", settings.low_latency,
               "Use no B-frames and no look-ahead" + by_default("on for live inputs"));
  app.add_flag_callback(
      "--intra-refresh", [&] { settings.intra_refresh = settings.low_latency = true; },
      "With H.264, sweep intra blocks across the picture every --gop frames, in place of key frames; it "
      "implies --low-latency");
}

inline void add_picture_section(CLI::App& app, io::ReaderOptions& reading) {
  begin_section(app, "Picture");
  add_parsed(app, "--crop", reading.crop, io::parse_region, "WxH+X+Y",
             "Keep this part of the upright picture; WxH alone is the middle");
  app.add_option_function<std::string>(
         "--size", [&](const std::string& text) { reading.set_size(io::parse_scaling("--size", text)); },
         "Scale to this size; 1280x or x720 keeps the shape, and 720p reduces the short side to that" +
             by_default("the size of the input"))
      ->type_name("WxH");
  add_choice(app, "--fit", reading.fit, {"contain", "cover", "stretch"},
             "Fill --size with square pixels: add bars, cut off what overhangs, or stretch the picture");
  add_choice(app, "--deinterlace", reading.deinterlacing, {"frames", "fields"},
             "Make a frame of each interlaced frame, or of each field, which turns 50i into 50p");
  app.add_flag_callback(
         "--no-deinterlace", [&] { reading.deinterlace = false; }, "Encode interlaced frames as they are")
      ->excludes("--deinterlace");
  add_choice(
      app, "--hdr", reading.hdr, {"auto", "tonemap", "keep"},
      "What becomes of HLG and PQ; auto keeps them in a stream of 10 bits, and otherwise tone-maps them");
  app.add_option_function<std::string>(
         "--background", [&](const std::string& name) { reading.background = io::color_named(name); },
         "The colour under transparent pictures, as in black or '#336699'" + by_default("white"))
      ->type_name("COLOUR");
}

inline void add_input_section(CLI::App& app, EncodeOptions& options) {
  begin_section(app, "Input");
  add_parsed(app, "--input-size", options.reading.raw_size, io::parse_source_size, "WxH",
             "Read the input as raw video of this size, or ask a camera for it");
  add_word(app, "--input-format", options.input_format,
           "The pixel format of raw video by FFmpeg's name, or of a camera, such as mjpeg or yuyv" +
               by_default("yuv420p for raw video"))
      ->type_name("NAME");
  add_parsed(app, "--input-rate", options.reading.frame_rate, io::parse_rate, "FPS",
             "The frame rate of raw video, stills, a bare stream or a camera" +
                 by_default("its own, or 25; 30 for a camera"));
}

inline void add_device_section(CLI::App& app, EncodeOptions& options) {
  begin_section(app, "Device");
  app.add_option_function<std::string>(
         "--device", [&](const std::string& name) { set_device(options, name); },
         "Where to run; auto takes the first usable GPU, or else the CPU" + by_default("auto"))
      ->type_name("auto|cpu|cuda[:N,...]");
}

/// Adds the sections from quality to the device.
inline void add_encoder_sections(CLI::App& app, EncodeOptions& options) {
  Settings& settings = options.settings;
  add_quality_section(app, settings);
  add_stream_section(app, settings);
  add_picture_section(app, options.reading);
  const auto set_depth = [&](const std::string& text) {
    options.reading.bit_depth = 8 + 2 * to_choice<int>("--bit-depth", {"8", "10", "12"}, text);
  };
  app.add_option_function<std::string>("--bit-depth", set_depth,
                                       "The bits in a sample of HEVC; 12 is for --lossless grey" +
                                           by_default("the input's, as far as the codec allows"))
      ->type_name("8|10|12");
  add_number<int>(app, "--denoise", settings.denoise,
                  "The strength of a spatial filter, 0 to 10" + by_default(settings.denoise));
  add_device_section(app, options);
  add_word(app, "--encoder", options.encoder,
           "The GPU encoder, or one of libavcodec's such as libx264 or libx265" + by_default("auto"))
      ->type_name("auto|gpu|NAME");
  add_parsed(
      app, "--gpu-timeout", settings.gpu_timeout_s, io::parse_seconds, "SECONDS",
      "Fail if the GPU finishes nothing for this long" + by_default("30; 10 when live; 600 when emulated"));
}

inline void add_reports_section(CLI::App& app, EncodeOptions& options) {
  begin_section(app, "Reports");
  app.add_flag("--psnr", options.settings.statistics, "Measure the luma PSNR, which takes a little time");
  add_file(app, "--stats", options.stats, "F.csv", "Write a row of statistics for each frame");
  add_file(app, "--report", options.report, "F.html", "Write a page with charts that names the bottleneck");
  add_file(app, "--trace", options.trace, "F.json", "Write a timeline for Perfetto");
}

inline void add_general_section(CLI::App& app, EncodeOptions& options) {
  begin_general_section(app);
  auto* quiet = app.add_flag_callback(
      "-q,--quiet", [&] { options.verbosity = Verbosity::quiet; }, "Print only warnings and errors");
  auto* verbose = app.add_flag_callback(
      "-v,--verbose", [&] { options.verbosity = Verbosity::verbose; },
      "Print details and FFmpeg's warnings too");
  quiet->excludes(verbose);
}

/// Unless --codec was given, the first output whose name or `format` implies a codec chooses it.
inline void take_implied_codec(const CLI::App& app, Settings& settings,
                               const std::vector<std::string>& outputs, const std::string& format = {}) {
  if (app.count("--codec") > 0) return;
  for (const std::string& output : outputs) {
    if (const auto codec = io::codec_implied_by(output, format)) {
      settings.codec = *codec;
      return;
    }
  }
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
  std::ignore = reader_options(options, {});
  if (options.frames && *options.frames < 1) throw UsageError("--frames must be at least 1");
  if (options.device == Device::cpu && options.encoder == "gpu") {
    throw UsageError("--encoder gpu cannot run on --device cpu");
  }
  if (options.device == Device::cuda && options.encoder != "gpu" && options.encoder != "auto") {
    throw UsageError("--device cuda needs the GPU encoder, not --encoder " + options.encoder);
  }
}

}  // namespace vpipe::tools
