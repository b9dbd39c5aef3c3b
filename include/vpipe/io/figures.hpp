#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/json.hpp"
#include "vpipe/io/totals.hpp"
#include "vpipe/time_use.hpp"

namespace vpipe::io {

/// How a run was set up, as far as that decides what would make it faster.
struct Circumstances {
  enum class Source {
    coded_file,
    raw_file,
    pipe,
    memory
  };  ///< A coded one may be live; a pipe may be a URL.

  Source source = Source::coded_file;
  Preset preset = Preset::medium;
  bool nvdec_could_decode = false;
  bool is_batch = false;  ///< Of several files.
  bool is_paced = false;  ///< Frames came at a camera's pace.
  bool writes_recon = false;
  std::int64_t late_frames = 0;  ///< Paced ones that were encoded, but not in time.
};

/// What was done, to one file or to several.
struct VPIPE_API Figures {
  Totals totals{};
  std::int64_t frames_in = 0;
  std::int64_t nvdec_frames = 0;
  std::int64_t decode_errors = 0;
  std::int64_t file_bytes = 0;
  double video_seconds = 0;
  std::string encoder{};
  std::string device{};
  Circumstances circumstances{};
  std::vector<TimeUse> time_use{};  ///< By all encoders of the process, so `add` leaves it out.
  bool is_complete = true;  ///< Nothing was found damaged, missing or dropped, and the run was not cut short.

  void add(const Figures& other);

  /// `device` is a sorted list with commas. This adds those of `devices` that it lacks.
  void add_device(const std::string& devices);

  /// Fills `time_use` with what `meter` has of those.
  void take_time(const TimeMeter& meter);

  /// Over several GPUs, the mean of theirs. Empty if none ran.
  [[nodiscard]] std::optional<double> gpu_utilization() const;

  /// The members of `--summary` up to those of `with_bottleneck`, for a run that took `seconds`.
  [[nodiscard]] std::vector<JsonMember> summary(double seconds) const;
};

}  // namespace vpipe::io
