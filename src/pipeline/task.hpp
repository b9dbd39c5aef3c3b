#pragma once

// The records that pass between a stream and its backend. Each has one writer.

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "src/base/clock.hpp"
#include "src/image/block_costs.hpp"
#include "src/plan/b_adapt_costs.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/plan/sample_grid.hpp"
#include "src/profile/idle.hpp"
#include "src/rate/forecast.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// A frame goes to the backend up to three times. After the analysis, the host plans its mini-GOP. The
/// look-ahead then matches it with the references that were planned, and propagates its MB-tree costs to
/// them.
enum class Phase { analyse, look_ahead, encode };

inline constexpr std::array kPhaseNames{"analyse", "look-ahead", "encode"};

/// A frame as it was submitted. The feeder writes it, and it then stays as it is until its packet is
/// released.
struct Input {
  std::int64_t number = 0;  ///< Its place in display order.
  int slot = 0;             ///< Its place in the ring of inputs, which it holds until its analysis ends.
  Frame frame{};            ///< Points to the backend's copy. It has a `format` only if it needs converting.
  const float* qp_offsets = nullptr;  ///< The backend's copy of the caller's, if there are any.
  bool forces_idr = false;
  int lost_frames = 0;              ///< How many of the frames just before it did not reach the decoder.
  std::vector<std::uint8_t> sei{};  ///< A NAL unit, or nothing.
  Bitrates rates{};
  std::int64_t flushed_packets = 0;  ///< How many packets were to come without waiting for this frame.
};

/// How a frame is to be coded. Only its stream's `Schedule` writes it.
struct Plan {
  PicturePlan picture{};
  std::int64_t dts = 0;
  // Pictures share a batch only if they agree in these two.
  std::string_view standard{};
  RateControl rate_control = RateControl::none;
  bool follows = false;  ///< It is an anchor, and must be coded after the stream's last one.
  int round = 0;         ///< How many anchors of its batch an anchor must wait for, one after another.
  // These two are for rate control, and only an anchor has a forecast.
  RateTarget target{};
  Forecast forecast{};
};

class BackendStream;

/// One phase of one frame, as a backend gets it.
struct Task {
  BackendStream* stream = nullptr;
  Phase phase = Phase::analyse;
  const Input* input = nullptr;
  const Plan* plan = nullptr;  ///< Null in the analysis.
  Waits waited{};  ///< What it waited for before it was issued, which explains the backend's idle time.
};

/// What a backend hands back for a task.
struct Completion {
  Task task{};
  StageTimes times{};
  std::optional<double> gpu_us{};

  // The analysis gives these.
  std::optional<double> clipped{};
  bool exceeds_depth = false;       ///< A lossless stream's frame has a value that its depth cannot hold.
  std::optional<CostSums> costs{};  ///< Empty if it did not search.
  const BAdaptCosts* b_adapt_costs = nullptr;  ///< Null unless the backend encodes.
  const SampleGrid* grid = nullptr;            ///< Null unless the stream may have a long-term reference.

  // The look-ahead gives this.
  Weights fade{};

  // Encoding gives these.
  int qp = 0;
  std::optional<double> psnr_y{};
  GpuInterval interval{};

  /// The reconstruction, if it was asked for. A backend that does not encode gives the filtered picture
  /// instead.
  std::optional<Picture> picture{};
};

}  // namespace vpipe
