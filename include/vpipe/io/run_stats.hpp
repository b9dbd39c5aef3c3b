#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/encoder.hpp"
#include "vpipe/time_use.hpp"

namespace vpipe::io {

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

/// Sums over the packets of a run. They may be of any number of streams and come in any order, but must be
/// from one GPU.
struct VPIPE_API Totals {
  std::int64_t frames = 0;
  std::int64_t bytes = 0;
  Mean psnr_y{};
  std::array<Mean, kStages.size()> stage_us{};
  std::optional<GpuInterval> gpu_interval{};  ///< It spans the intervals of all packets.
  Mean motion{};

  void add(const Packet& packet);
  void merge(const Totals& other);

  /// Returns nothing if no GPU ran.
  [[nodiscard]] std::optional<double> gpu_utilization() const;
};

/// Rewrites a message of the library.
using Reword = std::string (*)(const std::string&);

/// Describes how a run was set up, as far as that decides what would make it faster.
struct RunConfig {
  /// A `coded_file` may also be a live stream, and a `pipe` may be a URL.
  enum class Source { coded_file, raw_file, pipe, memory };

  Source source = Source::coded_file;
  Preset preset = Preset::medium;
  bool nvdec_could_decode = false;
  bool is_batch = false;  ///< Several files were converted at once.
  bool is_paced = false;  ///< Frames came at a camera's pace.
  bool writes_recon = false;
  std::int64_t late_frames = 0;  ///< Counts the paced frames that were encoded, but too late.
  /// Advice names settings in backticks, as in `preset = fast`. A program that has other names for them, such
  /// as flags, puts those in with this.
  Reword reword_advice = nullptr;
};

/// The statistics of a run, of one input or of several.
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
  std::vector<TimeUse> time_use{};  ///< It covers all encoders of the process, so `add` does not sum it.
  bool is_complete = true;  ///< Nothing was found damaged, missing or dropped, and the run was not cut short.

  void add(const RunStats& other);

  /// Merges `devices` into `device`. Both are lists with commas, and `device` stays sorted.
  void add_device(const std::string& devices);

  /// Fills `time_use` with what `meter` has measured on the devices in `device`.
  void take_time(const TimeMeter& meter);

  /// Returns the sum of `time_use` over the devices.
  [[nodiscard]] TimeUse total_time_use() const;

  /// Returns the share of the time in which a kernel ran, or the mean over several GPUs. Returns nothing if
  /// no GPU ran.
  [[nodiscard]] std::optional<double> gpu_utilization() const;
};

}  // namespace vpipe::io
