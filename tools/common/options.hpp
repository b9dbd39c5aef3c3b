#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "vpipe/settings.hpp"

namespace vpipe::tools {

enum class Device { automatic, cpu, cuda };
enum class Verbosity { quiet, normal, verbose };

/// What `vpipe` and `vpipe-bench encode` share.
struct EncodeOptions {
  std::string input{};
  std::string output{};
  std::optional<std::int64_t> frames{};
  Settings settings{};
  Device device = Device::automatic;
  std::optional<int> gpu{};      ///< Unset, it is the first that is usable.
  std::string encoder = "auto";  ///< Or "gpu", or a name of libavcodec's.
  Verbosity verbosity = Verbosity::normal;
};

/// An empty name is an output that was not asked for.
struct VpipeOptions : EncodeOptions {
  std::string recon{};
  std::string stats{};
  std::string summary{};
  bool info = false;
};

struct BenchOptions : EncodeOptions {
  int streams = 1;
  std::optional<double> pace{};  ///< Frames a second, for each stream.
  bool from_device = false;
};

/// These throw `UsageError`, and are empty when they have answered `--help` or `--version`.
[[nodiscard]] std::optional<VpipeOptions> parse_vpipe(int argc, char** argv);
[[nodiscard]] std::optional<BenchOptions> parse_bench(int argc, char** argv);

}  // namespace vpipe::tools
