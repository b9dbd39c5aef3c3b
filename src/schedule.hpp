#pragma once

#include <cstdint>
#include <vector>

#include "src/backend.hpp"
#include "src/deal.hpp"
#include "src/decode_times.hpp"
#include "src/picture_order.hpp"
#include "src/rate/forecaster.hpp"
#include "src/rings.hpp"
#include "src/stillness.hpp"

namespace vpipe {

/// Holds a stream's analysed frames, plans them, and says which may be looked at or encoded next. The plans
/// depend on the frames and on the calls to `hurry` alone, never on timing. For the control thread.
class Schedule {
 public:
  /// Frame i is in `tasks[i % tasks.size()]`.
  Schedule(const VideoFormat& format, const Settings& settings, const Rings& rings, std::span<Task> tasks);

  /// Before the first frame: its frames are not a whole video, but runs of one.
  void join(const Hand& hand) { hand_ = hand; }

  /// In display order.
  void add(Task& task);

  static constexpr std::int64_t kAllPackets = INT64_MAX;  ///< No frame follows.

  /// Gives up waiting for later frames, as far as the first `packets` need them.
  void hurry(std::int64_t packets);

  /// Appends the next group to `batch`, if it is ready for `phase` and fits. `released` counts the packets
  /// that the drainer is done with.
  void issue(Phase phase, std::int64_t released, std::vector<Task*>& batch);

  void complete(Task& task);

  /// The next finished frame in coding order, or null.
  Task* deliver();

 private:
  [[nodiscard]] Task& coded(std::int64_t index) const { return *order_[index % order_.size()]; }
  void plan_group();
  void forecast_group(bool ends);
  bool close_window(bool early, bool ends);
  [[nodiscard]] bool can_encode(std::int64_t released, const std::vector<Task*>& batch) const;

  VideoFormat format_;
  Settings settings_;
  Bitrates added_rates_;
  Bitrates closed_rates_;
  CodingTools tools_;
  Rings rings_;
  std::span<Task> tasks_;
  StillnessCounter stillness_;
  PictureOrder pictures_;
  DecodeTimes times_;
  std::optional<Forecaster> forecaster_;
  std::optional<Hand> hand_;
  std::vector<Task*> order_;

  // Counts of frames in coding order; none is larger than the one before it, but for `closed_`.
  std::int64_t planned_ = 0;
  std::int64_t closed_ = 0;  ///< Whose look-ahead has been fixed.
  std::int64_t looking_ = 0;
  std::int64_t looked_ = 0;
  std::int64_t encoding_ = 0;
  std::int64_t delivered_ = 0;
  int references_in_flight_ = 0;
};

}  // namespace vpipe
