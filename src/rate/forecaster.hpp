#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "src/base/fixed_point.hpp"
#include "src/image/block_costs.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/rate/forecast.hpp"
#include "src/rate/key_cycle.hpp"
#include "src/rate/vbv_limits.hpp"

namespace vpipe {

/// Turns a stream's timestamps and analysis into a `Forecast` for each mini-GOP.
class Forecaster {
 public:
  Forecaster(const VideoFormat& format, const Settings& settings, const Syntax& syntax);

  [[nodiscard]] const RateTarget& target() const { return target_; }

  /// The new rates hold from the next `take` on. Earlier mini-GOPs were planned as if the old ones would
  /// stay.
  void change_rates(const Settings& settings);

  /// Takes pictures in coding order.
  void add(const PicturePlan& plan, std::int64_t dts, const CostSums& costs);

  /// Returns the forecast of the first mini-GOP that has none. It covers the mini-GOPs that start within the
  /// look-ahead. `ends` says that no frame follows those that were added.
  Forecast take(bool ends);

 private:
  struct WaitingPicture {
    PictureType type;
    bool is_reference;
    int mini_gop_size;
    int frames_since_idr;
    int still_frames;
    QpQ8 still_offset;
    double seconds;  ///< The time since the packet before.
    ComplexityQ4 complexity;
    ComplexityQ4 intra_complexity;
    ComplexityQ4 band_complexity;
    int max_bits;  ///< The most bits that the level allows.
  };

  /// The means of one picture over the last `frames`.
  struct RunningMeans {
    std::int64_t complexity_q8 = 0;
    std::int64_t b_complexity_q8 = 0;
    std::int64_t inflow_q8 = 0;
    std::int64_t budget_q8 = 0;
    int frames = 0;
  };

  void set_target(const Settings& settings);
  [[nodiscard]] double seconds_until(std::int64_t dts);
  [[nodiscard]] BufferFill fill_of(int index) const;
  [[nodiscard]] ComplexityQ4 b_complexity(int index, const PictureSpan& mini_gop) const;
  [[nodiscard]] PictureSpan mini_gop_at(int first) const;
  [[nodiscard]] PictureSpan span_at(int first, int end) const;
  void update_means(const PictureSpan& mini_gop);
  [[nodiscard]] int gop_frames_before(int index) const;
  void find_next_key(Forecast& forecast, int end) const;
  void limit_refinement(Forecast& forecast, int end) const;
  void describe_upcoming(Forecast& forecast, int end, bool ends) const;

  VideoFormat format_;
  CodingTools tools_;
  std::optional<VbvLimits> limits_;
  const Syntax& syntax_;
  KeyCycle keys_;
  int macroblocks_;
  int frames_per_second_;
  QpQ8 planned_qp_;
  RateTarget target_{};
  std::optional<RateTarget> former_;  ///< It is kept until the first forecast for new rates.
  int lag_ = 0;
  ShareQ8 b_margin_ = 256;
  std::uint32_t anchors_ = 0;  ///< Bit i is set if picture `first_waiting_` - 1 - i is an anchor.
  int vbv_horizon_ = 0;        ///< In frames.

  boost::container::static_vector<WaitingPicture, 64 + 4 * kMaxMiniGopSize> waiting_;
  std::int64_t first_waiting_ = 0;
  std::int64_t averaged_ = 0;
  std::optional<std::int64_t> last_dts_;
  int least_inflow_ = 0;
  int gop_frames_ = 0;  ///< The frames from the last key picture to the first that waits.
  RunningMeans means_;
};

}  // namespace vpipe
