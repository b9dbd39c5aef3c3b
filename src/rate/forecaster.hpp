#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "src/image/block_costs.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/rate/forecast.hpp"
#include "src/rate/key_cycle.hpp"
#include "src/rate/vbv_limits.hpp"

namespace vpipe {

/// Turns a stream's timestamps and analysis into a `Forecast` for each group.
class Forecaster {
 public:
  Forecaster(const VideoFormat& format, const Settings& settings, const Syntax& syntax);

  [[nodiscard]] const RateTarget& target() const { return target_; }

  /// From the next `take` on. The groups before it were planned as if the rates would stay.
  void change_rates(const Settings& settings);

  /// In coding order.
  void add(const PicturePlan& plan, std::int64_t dts, const CostSums& costs);

  /// For the first group that has none. It looks at the groups that start within the look-ahead. `ends` says
  /// that no frame follows those that were added.
  Forecast take(bool ends);

 private:
  struct Known {
    PictureType type;
    bool is_reference;
    int mini_gop_size;
    int frames_since_idr;
    int still_frames;
    int still_offset;
    double seconds;  ///< Since the packet before.
    int complexity;
    int intra_complexity;
    int band_complexity;
    int largest;
  };

  /// In 256ths, over the last frames.
  struct Usual {
    std::int64_t complexity = 0;
    std::int64_t b_complexity = 0;
    std::int64_t inflow = 0;
    std::int64_t budget = 0;
    int frames = 0;
  };

  void aim(const Settings& settings);
  [[nodiscard]] double seconds_until(std::int64_t dts);
  [[nodiscard]] BufferFill fill_of(int index) const;
  [[nodiscard]] int b_complexity(int index, const Stretch& mini_gop) const;
  [[nodiscard]] Stretch mini_gop_at(int first) const;
  [[nodiscard]] Stretch stretch_at(int first, int end) const;
  void remember(const Stretch& mini_gop);
  [[nodiscard]] int gop_frames_before(int index) const;
  void find_next_key(Forecast& forecast, int end) const;
  void limit_refinement(Forecast& forecast, int end) const;
  void look_ahead(Forecast& forecast, int end, bool ends) const;

  VideoFormat format_;
  CodingTools tools_;
  std::optional<VbvLimits> limits_;
  const Syntax& syntax_;
  KeyCycle keys_;
  int macroblocks_;
  int frames_a_second_;
  int planned_qp_;
  RateTarget target_{};
  std::optional<RateTarget> former_;  ///< Until the first forecast for new rates.
  int lag_ = 0;
  int vbv_horizon_ = 0;  ///< In frames.

  boost::container::static_vector<Known, 64 + 4 * kMaxMiniGopSize> waiting_;
  std::int64_t first_waiting_ = 0;
  std::int64_t remembered_ = 0;
  std::optional<std::int64_t> last_dts_;
  int least_inflow_ = 0;
  int gop_frames_ = 0;  ///< From the last key picture to the first that waits.
  Usual usual_;
};

}  // namespace vpipe
