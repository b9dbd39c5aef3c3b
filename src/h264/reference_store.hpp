#pragma once

#include <boost/container/static_vector.hpp>

#include "src/picture_plan.hpp"

namespace vpipe::h264 {

/// The reference pictures that a decoder holds (8.2.4, 8.2.5). P pictures predict from anchors alone, so that
/// no B picture holds up the next group.
class ReferenceStore {
 public:
  explicit ReferenceStore(const CodingTools& tools) : tools_(tools) {}

  /// Takes pictures in coding order. Gives `plan` its frame_num, its lists and what it drops.
  void code(PicturePlan& plan);

  /// No later picture is to predict from `frame` or those after it. False, and nothing changes, if that would
  /// leave none.
  [[nodiscard]] bool lose_from(std::int64_t frame);

 private:
  struct Stored {
    std::int64_t frame;
    int frame_num;
    bool anchor;
    bool lost = false;  ///< It keeps its place, as a decoder fills the gap in frame_num (8.2.5.2).
  };

  [[nodiscard]] Reference named(const Stored& stored) const {
    return {stored.frame, frame_num_ - stored.frame_num};
  }
  void make_lists(PicturePlan& plan) const;
  void make_room(PicturePlan& plan);

  CodingTools tools_;
  boost::container::static_vector<Stored, kMaxStoredFrames> stored_;  ///< In display order.
  int frame_num_ = 0;
  std::int64_t group_start_ = 0;  ///< The anchor before the current group.
};

}  // namespace vpipe::h264
