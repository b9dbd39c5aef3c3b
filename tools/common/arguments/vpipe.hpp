// The options of `vpipe`. To add one:
// 1. Give it a member in tools/common/options.hpp, unless it sets one of the libraries' options structs.
// 2. Declare it with one call under its section, here or in encoding.hpp. It is then a --config key too.
// 3. If a message of the libraries names its setting, list that in tools/common/flag_names.cpp.
#pragma once

#include "tools/common/arguments/encoding.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::tools {

inline void add_output_section(CLI::App& app, VpipeOptions& options) {
  begin_section(app, "Output");
  app.add_option(
         "-o,--output", options.outputs,
         "A file that ends in .mp4, .mov, .mkv, .ts, .flv or .m3u8; raw video as .h264, .hevc, .bin or -; or "
         "an rtsp, rtmp, srt or udp URL. With several inputs, put {name} or {n} in it. It may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  auto* yes = app.add_flag_callback(
      "-y,--yes", [&] { options.replacing = Replacing::always; },
      "Replace existing outputs without asking; vpipe asks only at a terminal");
  app.add_flag_callback(
         "-n,--no-replace", [&] { options.replacing = Replacing::never; }, "Fail if an output exists")
      ->excludes(yes);
  io::WriterOptions& writing = options.writing;
  const auto set_format = [&](const std::string& text) {
    writing.format = io::plain_word(text.substr(text.starts_with('.') ? 1 : 0));
  };
  app.add_option_function<std::string>("--format", set_format,
                                       "The container" + by_default("chosen by the output's name"))
      ->type_name("mp4|mov|mkv|ts|flv|hls|h264|hevc");
  auto* aac = app.add_flag_callback(
      "--aac", [&] { writing.audio = io::Audio::aac; },
      "Convert all audio to AAC" + by_default("copy it where the container can hold it"));
  app.add_flag_callback(
         "--no-audio", [&] { writing.audio = io::Audio::none; }, "Leave the audio out")
      ->excludes(aac);
  add_choice(app, "--metadata", writing.metadata, {"safe", "all", "none"},
             "The tags to keep; safe leaves out where a video was taken");
  add_parsed(app, "--segment", writing.segment_s, io::parse_seconds, "SECONDS",
             "Cut each output into files of this length" + by_default("no cuts; HLS has 6, or 2 when live"));
}

/// Whatever reads as a size is one, so 90m is 90 MB. An age needs a unit, since 1:30 could be hours or
/// minutes, and the wrong guess would delete recordings.
inline void take_keep_limit(const std::string& text, io::PublishOptions& publishing) {
  const auto take = [&](auto& limit, auto parse) {
    const bool was_given = limit.has_value();
    try {
      limit = parse("--keep", text);
    } catch (const UsageError&) {
      return false;
    }
    if (was_given) throw UsageError("--keep takes at most one size and one age");
    return true;
  };
  if (take(publishing.keep_bytes, io::parse_bytes)) return;
  const std::string word = io::plain_word(text);
  if (!word.empty() && word.back() >= 'a' && take(publishing.keep_s, io::parse_seconds)) return;
  throw UsageError(
      "--keep takes a number of bytes, as in 500M or 20G, or an age, as in 7d, 12h or 90min, not '" + text +
      "'");
}

inline void add_clips_section(CLI::App& app, VpipeOptions& options) {
  begin_section(app, "Clips and renditions");
  const auto add_length = [&](const std::string& option, std::optional<double> io::Clips::*length,
                              const std::string& help) {
    const auto store = [&clips = options.writing.clips, option, length](const std::string& text) {
      if (!clips) clips.emplace();
      const std::string word = option == "--clips" ? io::plain_word(text) : "";
      if (word != "scenes" && word != "scene") (*clips).*length = io::parse_seconds(option, text);
    };
    return app.add_option_function<std::string>(option, store, help)->type_name("SECONDS");
  };
  add_length("--clips", &io::Clips::length_s,
             "Cut into clips of this length, or at scene cuts; {clip} in the output's name is their number")
      ->type_name("SECONDS|scenes");
  add_length("--min-clip", &io::Clips::shortest_s,
             "Join a shorter scene or end to its neighbour" + by_default("1 for scenes"));
  add_length("--max-clip", &io::Clips::longest_s, "Cut a longer scene" + by_default("60 for scenes"));
  add_parsed(app, "--ladder", options.ladder, io::parse_ladder, "SIZE:BITS,...",
             "Write several renditions, as in 1080p:6M,720p:3M; an .m3u8 output is their master playlist");
  add_file(app, "--thumbnail", options.thumbnail, "F.jpg", "Write the middle frame as a JPEG or a PNG");
}

inline void add_folders_section(CLI::App& app, VpipeOptions& options) {
  begin_section(app, "Many files");
  app.add_flag(
      "--recursive", options.recursive,
      "Take the videos at any depth of a folder; {path} in the output's name is their path below it");
  add_file(app, "--input-list", options.input_list, "F.txt",
           "Take an input from each line of this file, or of standard input for -");
  app.add_flag("--skip-existing", options.skip_existing,
               "Pass over the inputs whose outputs are finished, which resumes a run");
  add_file(app, "--manifest", options.manifest, "F.jsonl",
           "Add a line of JSON for each video that is written, and for each failure");
}

inline void add_live_section(CLI::App& app, VpipeOptions& options) {
  begin_section(app, "Live (cameras, streams and --realtime)");
  const auto add_pace = [&](const std::string& option, io::Pace pace, const std::string& help) {
    return app.add_flag_callback(
        option, [&options, pace] { options.pace = pace; }, help);
  };
  auto* realtime =
      add_pace("--realtime", io::Pace::realtime, "Read a file at its own pace, as if it were a camera");
  auto* live = add_pace("--live", io::Pace::live, "Treat any URL or pipe as a camera")->excludes(realtime);
  add_pace("--no-live", io::Pace::unpaced, "Treat a stream as a file: read it once, and drop nothing")
      ->excludes(realtime, live);
  app.add_flag("--look-ahead", options.look_ahead,
               "Turn --low-latency off, for a smaller output that is a few seconds late");
  add_parsed(app, "--timeout", options.reading.timeout_s, io::parse_seconds, "SECONDS",
             "Count a source or a server as lost when it is silent for this long" + by_default(5));
  app.add_flag_callback(
      "--no-reconnect", [&] { options.reconnect = false; }, "End with status 1 when a source is lost");
  add_choice(app, "--rtsp-transport", options.publishing.rtsp_transport, {"tcp", "udp"},
             "The transport of RTSP inputs and outputs");
  app.add_option_function<std::vector<std::string>>(
         "--keep",
         [&](const std::vector<std::string>& limits) {
           for (const std::string& limit : limits) take_keep_limit(limit, options.publishing);
         },
         "Delete a recording's segments beyond this size, as in 20G, or this age, as in 7d, 12h or 90min. "
         "Repeat it "
         "to give both")
      ->type_name("SIZE|AGE")
      ->allow_extra_args(false);
  app.add_flag("--timestamp", options.timestamp,
               "Draw the local date and time at which each frame was taken");
}

/// Declares the options in the order of --help.
inline void add_vpipe(CLI::App& app, VpipeOptions& options) {
  app.add_option("INPUT", options.inputs,
                 "Files, folders, cameras, URLs, stills as in '*.png' or %04d.png, or - for standard input")
      ->type_name("");
  add_output_section(app, options);

  add_encoder_sections(app, options);
  add_choice(app, "--decoder", options.decoding, {"auto", "cpu", "nvdec"}, "Where to decode");
  add_number<int>(app, "--jobs", options.jobs,
                  "The most inputs to convert at once" + by_default("2 to 14 for each GPU"));

  add_input_section(app, options);
  io::ReaderOptions& reading = options.reading;
  add_parsed(app, "--start", reading.start_s, io::parse_seconds, "SECONDS",
             "Begin with the first frame at this time or later");
  add_parsed(app, "--duration", reading.duration_s, io::parse_seconds, "SECONDS",
             "Stop after this much video");
  add_parsed(app, "--fps", reading.fps, io::parse_rate, "FPS",
             "Drop or repeat frames to get this constant rate");
  add_number<std::int64_t>(app, "--frames", options.frames, "Stop after this many frames");
  app.add_flag("--strict", options.reading.strict, "Fail an input that is damaged or incomplete");

  add_clips_section(app, options);
  add_folders_section(app, options);
  add_live_section(app, options);

  add_reports_section(app, options);
  add_file(app, "--summary", options.summary, "F.json", "Write the statistics of the whole run");
  add_file(app, "--metrics", options.metrics, "F.prom", "Keep a text file for Prometheus up to date");
  add_file(app, "--recon", options.recon, "F.y4m", "Write the pictures that a decoder will show");

  add_general_section(app, options);
  add_file(app, "--config", options.config, "F.toml",
           "Read options from a file, which may have a table for each camera");
  app.add_flag("--info", options.info, "Show the build, the GPUs, and which encoder would run");
  app.footer(R"(Examples:
  Convert a file, at a better quality than the default:
    vpipe in.mov -o out.mp4 --crf 20 --preset slow
  Make a smaller file in HEVC, which keeps ten bits and HDR:
    vpipe in.mov -o out.mp4 --codec hevc
  Hold an average bitrate under a cap:
    vpipe in.mov -o out.ts --bitrate 4M --maxrate 6M
  Convert a folder of videos to 720p:
    vpipe clips/ -o 'out/{name}.mp4' --size 720p
  Cut a library into clips at its scene cuts, or resume that:
    vpipe raw/ --recursive -o 'clips/{path}/{clip}.mp4' --clips scenes --fps 24 \
          --size 1280x720 --fit cover --skip-existing --manifest clips.jsonl
  Make one video of stills:
    vpipe 'frames/*.png' --input-rate 24 -o out.mp4
  Record a camera, and publish it too:
    vpipe '/dev/video0?size=1280x720' -o cam.mp4 -o rtsp://server:8554/cam
  Record two cameras in files of a minute, and keep 20 GB of each:
    vpipe rtsp://cam0/live rtsp://cam1/live -o 'cam{n}/%F_%H-%M-%S.mp4' --segment 60 --keep 20G)");
}

inline void check_live(VpipeOptions& options) {
  io::PublishOptions& publishing = options.publishing;
  publishing.format = options.writing.format;
  publishing.segment_s = options.writing.segment_s;
  publishing.timeout_s = options.reading.timeout_s.value_or(publishing.timeout_s);
  io::validate(publishing);
  if (options.look_ahead && options.settings.low_latency)
    throw UsageError("--look-ahead cannot go with --low-latency or --intra-refresh");
  if (options.metrics == "-") throw UsageError("--metrics is written again each second, so it needs a file");
}

/// Checks the options against each other, and fills in those that follow from others.
inline void complete(VpipeOptions& options, const CLI::App& app) {
  options.gop_was_given = app.count("--gop") > 0;
  take_implied_codec(app, options.settings, options.outputs, options.writing.format);
  options.writing.codec = options.publishing.codec = options.settings.codec;
  take_input_format(options, options.inputs);
  check(options);
  check_live(options);
  if (options.jobs && (*options.jobs < 1 || *options.jobs > kMostStreams)) {
    throw UsageError("--jobs must be from 1 to " + std::to_string(kMostStreams));
  }
  if (options.writing.clips && app.count("--clips") == 0)
    throw UsageError("--min-clip and --max-clip need --clips");
  io::TranscodeOptions transcoding;
  transcoding.settings = options.settings;
  transcoding.reading = options.reading;
  transcoding.writing = options.writing;
  transcoding.ladder = options.ladder;
  transcoding.engine.device = options.device;
  transcoding.engine.gpus = options.gpus;
  io::validate(transcoding);
  const bool needs_output = !options.info && (!options.inputs.empty() || !options.input_list.empty());
  if (needs_output && (options.outputs.empty() || std::ranges::count(options.outputs, "") > 0))
    throw UsageError("name an output, as in: -o out.mp4");
  options.settings.statistics |= !options.stats.empty();
  options.settings.reconstruction = !options.recon.empty();
}

}  // namespace vpipe::tools
