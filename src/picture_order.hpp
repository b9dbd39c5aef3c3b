#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>

#include "src/h264/reference_store.hpp"
#include "src/picture_plan.hpp"
#include "src/picture_quality.hpp"
#include "src/refresh_cycle.hpp"
#include "src/span_costs.hpp"

namespace vpipe {

/// Takes frames in display order, and cuts them into groups: an IDR picture, or a P picture and a hierarchy
/// of the B pictures before it.
class PictureOrder {
 public:
  using Group = boost::container::static_vector<PicturePlan, kMaxGroupSize>;

  PictureOrder(const VideoFormat& format, const Settings& settings);

  void add(bool scene_cut, bool forces_idr, int still_frames, const SpanCosts& costs);

  /// The last `frames` that were added are lost. They must all have been taken.
  void lose(int frames);

  /// For the frames that are added from now on.
  void change_rates(const VideoFormat& format, const Settings& settings);

  [[nodiscard]] bool empty() const { return cuts_.empty(); }
  /// Whether later frames can no longer change the next group. No frame may be added then.
  [[nodiscard]] bool ready() const;

  /// The next group, in coding order, from the frames that there are.
  Group take();

 private:
  [[nodiscard]] int group_size() const;
  void add_b_pictures(int low, int high, int layer, Group& group);
  void plan(int index, PictureType type, int layer, bool is_reference, Group& group);

  CodingTools tools_;
  int key_distance_ = 0;      ///< A scene cut sooner than this after a key picture gets none.
  int frames_since_key_ = 0;  ///< Of the next that is added.
  bool owes_idr_ = false;     ///< One that was forced waits for that distance.
  PictureQuality quality_;
  h264::ReferenceStore store_;
  std::optional<RefreshCycle> refresh_;
  // Of the frames that wait for a group.
  boost::container::static_vector<bool, 2 * kMaxGroupSize> cuts_;
  boost::container::static_vector<int, 2 * kMaxGroupSize> still_frames_;
  boost::container::static_vector<SpanCosts, 2 * kMaxGroupSize> costs_;
  std::int64_t first_waiting_ = 0;
  int frames_in_gop_ = 0;
  int idr_pic_id_ = 1;
};

}  // namespace vpipe
