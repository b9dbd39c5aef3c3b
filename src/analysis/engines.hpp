#pragma once

// The seam between `Stages` and `LookAhead`, which check what they are given, and whatever does their work.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "src/image/block_costs.hpp"
#include "vpipe/error.hpp"
#include "vpipe/look_ahead.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

/// An engine that works on the caller's planes. The defaults are those of an engine with no GPU.
class PlaneEngine {
 public:
  virtual ~PlaneEngine() = default;

  /// Throws `UsageError`, with `name`, unless its device can reach the bytes from `first` to `last`.
  virtual void check_device_memory(const void* /*first*/, const void* /*last*/, const char* name) const {
    throw UsageError(std::string(name) + " is in device memory, which needs a GPU");
  }

  [[nodiscard]] virtual std::size_t device_memory() const { return 0; }
};

class StageEngine : public PlaneEngine {
 public:
  virtual void search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings,
                             void* stream) = 0;
  virtual void intra_costs(std::span<const IntraJob> jobs, int block_size, void* stream) = 0;
  virtual void denoise(std::span<const DenoiseJob> jobs, int strength, void* stream) = 0;
  virtual void reduce(std::span<const ReduceJob> jobs, void* stream) = 0;

  virtual void time_kernels() {}
  [[nodiscard]] virtual std::optional<double> busy_seconds() { return std::nullopt; }
};

/// A look-ahead holds this many frames beside its depth: a GPU works on two batches while a third gathers.
inline constexpr int kSpareFrames = 24;
inline constexpr int kAnalysisBatch = 8;

/// Frames are counted from 0. Each frame is taken, and then matched with the one before. Once the frames
/// after it have been matched too, its results are handed out, and then collected.
class LookAheadEngine {
 public:
  virtual ~LookAheadEngine() = default;

  virtual void take(std::int64_t index, const Frame& frame) = 0;

  /// Starts to match all frames that have been taken, and to hand out the results of those before `end`. It
  /// must be called at every multiple of `kAnalysisBatch` frames, and `end` may be at most `kSpareFrames`
  /// past the next frame to be collected.
  virtual void advance(std::int64_t end) = 0;

  /// Waits for frame `analysis.frame`, and fills in its costs and what it points to.
  virtual CostSums collect(FrameAnalysis& analysis) = 0;

  /// The frame last collected may be overwritten once the work now on `stream` has ended.
  virtual void release(void* stream) = 0;

  [[nodiscard]] virtual std::size_t device_memory() const = 0;
};

std::unique_ptr<StageEngine> cpu_stages();
std::unique_ptr<LookAheadEngine> cpu_look_ahead(const VideoFormat& format, const LookAheadSettings& settings);

/// These throw `Error` if the device is not usable.
std::unique_ptr<StageEngine> gpu_stages(int gpu);
std::unique_ptr<LookAheadEngine> gpu_look_ahead(const VideoFormat& format, const LookAheadSettings& settings);

}  // namespace vpipe
