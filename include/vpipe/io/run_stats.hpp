#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/encoder.hpp"
#include "vpipe/export.h"
#include "vpipe/time_use.hpp"

namespace vpipe::io {

struct Stage {
  const char* name;
  std::optional<double> StageTimes::*microseconds;
};

/// The members of `StageTimes`, under the names that reports give them.
inline constexpr std::array kStages{
    Stage{"filter_us", &StageTimes::filter_us},           Stage{"cost_us", &StageTimes::cost_us},
    Stage{"reduce_us", &StageTimes::reduce_us},           Stage{"decide_us", &StageTimes::decide_us},
    Stage{"reconstruct_us", &StageTimes::reconstruct_us}, Stage{"deblock_us", &StageTimes::deblock_us},
    Stage{"entropy_us", &StageTimes::entropy_us},
};
static_assert(sizeof(StageTimes) == (kStages.size() + kMaxCustomStages) * sizeof(std::optional<double>),
              "a stage has no name");

/// The mean of the values that were measured.
class VPIPE_API Mean {
 public:
  void add(std::optional<double> value);
  void merge(const Mean& other);
  [[nodiscard]] std::optional<double> value() const;

 private:
  double sum_ = 0;
  std::int64_t count_ = 0;
};

/// Sums over the packets of a run: of any number of streams, in any order, but of one GPU.
struct VPIPE_API Totals {
  std::int64_t frames = 0;
  std::int64_t bytes = 0;
  Mean psnr_y{};
  std::array<Mean, kStages.size()> stage_us{};
  std::optional<GpuInterval> gpu_interval{};  ///< From the earliest beginning to the latest end.

  void add(const Packet& packet);
  void merge(const Totals& other);

  /// Empty if no GPU ran.
  [[nodiscard]] std::optional<double> gpu_utilization() const;
};

/// Rewrites a message of the library.
using Reword = std::string (*)(const std::string&);

/// How a run was set up, as far as that decides what would make it faster.
struct RunConfig {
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
  /// Advice names settings in backticks, as in `preset = fast`. A program that has other names for them, such
  /// as flags, puts those in with this.
  Reword reword_advice = nullptr;
};

/// What was done, to one file or to several.
struct VPIPE_API RunStats {
  Totals totals{};
  std::int64_t frames_in = 0;
  std::int64_t nvdec_frames = 0;
  std::int64_t decode_errors = 0;
  std::int64_t file_bytes = 0;
  double video_seconds = 0;
  std::string encoder{};
  std::string device{};
  RunConfig config{};
  std::vector<TimeUse> time_use{};  ///< By all encoders of the process, so `add` leaves it out.
  bool is_complete = true;  ///< Nothing was found damaged, missing or dropped, and the run was not cut short.

  void add(const RunStats& other);

  /// `device` is a sorted list with commas. This adds those of `devices` that it lacks.
  void add_device(const std::string& devices);

  /// Fills `time_use` with what `meter` has of those.
  void take_time(const TimeMeter& meter);

  /// Returns the sum of `time_use` over the devices.
  [[nodiscard]] TimeUse total_time_use() const;

  /// Over several GPUs, the mean of theirs. Empty if none ran.
  [[nodiscard]] std::optional<double> gpu_utilization() const;
};

}  // namespace vpipe::io
