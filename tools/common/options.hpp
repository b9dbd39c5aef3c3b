#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/io/engine.hpp"
#include "vpipe/io/feed.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/writer.hpp"
#include "vpipe/look_ahead.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::tools {

using io::Decoding;
using io::Device;
enum class Verbosity { quiet, normal, verbose };
/// `ask` asks only at a terminal, and elsewhere replaces the file.
enum class Replacing { ask, always, never };

/// What `vpipe` and `vpipe-bench encode` share.
struct EncodeOptions {
  std::optional<std::int64_t> frames{};
  io::ReaderOptions reading{.bit_depth = io::kSourceDepth};  ///< These options hold for every input.
  Settings settings{};
  Device device = Device::automatic;
  std::vector<int> gpus{};     ///< The GPUs that were named. With none, the first usable one is taken.
  std::string input_format{};  ///< It is kept as typed, since a camera has formats that are not raw.
  bool gop_was_given = false;
  std::string encoder = "auto";  ///< It is "auto", "gpu", or the name of an encoder of libavcodec.
  Verbosity verbosity = Verbosity::normal;
  // An empty name is a file that was not asked for.
  std::string stats{};
  std::string trace{};
  std::string report{};
};

/// An empty name is an output that was not asked for.
struct VpipeOptions : EncodeOptions {  // NOLINT(misc-no-recursion): a camera has no cameras.
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  Decoding decoding = Decoding::automatic;
  io::WriterOptions writing{};
  std::optional<int> jobs{};
  std::string recon{};
  std::string summary{};
  std::string metrics{};
  std::string input_list{};
  bool recursive = false;
  bool skip_existing = false;
  std::string manifest{};
  std::string thumbnail{};
  std::vector<io::Rendition> ladder{};
  bool info = false;
  Replacing replacing = Replacing::ask;

  std::string config{};
  std::vector<VpipeOptions>
      cameras{};       ///< The cameras of `config`. Each has one input, and all options as they hold for it.
  std::string name{};  ///< Only a camera has a name and a password file.
  std::string password_file{};

  // For live work.
  io::Pace pace = io::Pace::automatic;
  bool look_ahead = false;
  bool reconnect = true;
  bool timestamp = false;
  io::PublishOptions publishing{};
};

enum class Experiment { reduce, stencil, transfer, completion };

inline constexpr int kMostLaunchingThreads = 16;

struct ExperimentOptions {
  Experiment experiment;
  io::Size size{};  ///< The size of a plane.
  int count = 1;    ///< The number of planes, or of each client's jobs.
  int repeats = 5;
  std::vector<int> gpus{0};

  int iterations = 64;
  int parts = 8;
  std::optional<std::size_t> budget{};
  int batch = 1024;
  int threads = kMostLaunchingThreads;
  int kernel_us = 10;
};

struct BenchOptions : EncodeOptions {
  std::string input{};
  std::string output{};
  int streams = 1;
  std::optional<double> pace{};  ///< Frames a second, for each stream.
  bool stagger = false;
  bool from_device = false;
  bool through_nvenc = false;
  int nvenc_preset = 4;  ///< The 4 of P4.
  int buffers = 64;      ///< Those of each NVENC session.
  bool repeats_for_psnr = true;
  bool analyze = false;  ///< Run the look-ahead in place of the encoder.
  int depth = LookAheadSettings().depth;
  MotionSettings search{.lambda = 32};
  std::optional<ExperimentOptions> experiment{};  ///< An experiment needs none of the options above.
};

[[nodiscard]] inline io::ReaderOptions reader_options(const EncodeOptions& options,
                                                      const std::string& input) {
  io::ReaderOptions reading = options.reading;
  reading.input = input;
  reading.max_frames = options.frames;
  return io::reading_for(options.settings, reading);
}

}  // namespace vpipe::tools
