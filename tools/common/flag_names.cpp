#include "tools/common/flag_names.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

namespace vpipe::tools {
namespace {

/// These flags are the setting's name, with hyphens for underscores.
constexpr std::string_view kSameNames[] = {
    "b_layers", "background",    "bframes",  "bitrate",     "bufsize",  "crf",       "denoise",   "gop",
    "hdr",      "intra_refresh", "jobs",     "low_latency", "maxrate",  "metadata",  "preset",    "profile",
    "qp",       "size",          "slices",   "strict",      "tune",     "clips",     "crop",      "fit",
    "fps",      "ladder",        "manifest", "max_clip",    "min_clip", "recursive", "thumbnail", "timestamp",
    "codec",    "lossless",      "bit_depth"};

constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {{"audio = aac", "--aac"},
                                                                         {"decoding", "--decoder"},
                                                                         {"gpu_timeout_s", "--gpu-timeout"},
                                                                         {"look_ahead", "--rc-lookahead"},
                                                                         {"keep_bytes", "--keep"},
                                                                         {"memory", "--from"},
                                                                         {"raw_size", "--input-size"},
                                                                         {"reconstruction", "--recon"},
                                                                         {"segment_s", "--segment"},
                                                                         {"statistics", "--stats"},
                                                                         {"start_s", "--start"},
                                                                         {"duration_s", "--duration"},
                                                                         {"keep_s", "--keep"}};

/// `quoted` is "name" or "name = value". Anything else has no flag, since a file's name may hold backticks
/// too.
std::optional<std::string> flag_for(const std::string& quoted) {
  constexpr std::string_view kEquals = " = ";
  const std::size_t equals = quoted.find(kEquals);
  std::string name = quoted.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : ' ' + quoted.substr(equals + kEquals.size());
  for (const auto& [setting, flag] : kOtherNames) {
    if (setting == quoted) return std::string(flag);
    if (setting == name) return std::string(flag) + value;
  }
  if (std::ranges::count(kSameNames, name) == 0) return std::nullopt;
  std::ranges::replace(name, '_', '-');
  return "--" + name + value;
}

}  // namespace

std::string with_flags(const std::string& message) {
  std::string text = message;
  for (std::size_t open = text.find('`'); open != std::string::npos; open = text.find('`', open + 1)) {
    const std::size_t close = text.find('`', open + 1);
    if (close == std::string::npos) break;
    if (const auto flag = flag_for(text.substr(open + 1, close - open - 1)))
      text.replace(open, close - open + 1, *flag);
  }
  return text;
}

}  // namespace vpipe::tools
