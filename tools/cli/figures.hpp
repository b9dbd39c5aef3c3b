#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vpipe/io/json.hpp"
#include "vpipe/io/totals.hpp"

namespace vpipe::tools {

/// What was done, to one file or to several.
struct Figures {
  io::Totals totals{};
  std::int64_t frames_in = 0;
  std::int64_t nvdec_frames = 0;
  std::int64_t decode_errors = 0;
  std::int64_t file_bytes = 0;
  double video_seconds = 0;
  std::string encoder{};
  std::string device{};

  void add(const Figures& other);

  /// The members of `--summary`, for a run that took `seconds`.
  [[nodiscard]] std::vector<io::JsonMember> summary(double seconds) const;
};

}  // namespace vpipe::tools
