#pragma once

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <cstdint>

#include "src/coding_tools.hpp"
#include "src/fade.hpp"
#include "src/refresh.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// A stored picture, as another names it.
struct Reference {
  std::int64_t frame;
  int age;  ///< In steps of frame_num.
};

/// How one frame is to be coded. Every I picture is an IDR picture.
struct PicturePlan {
  std::int64_t frame = 0;
  std::int64_t coded = 0;  ///< Its place in coding order.
  PictureType type = PictureType::i;
  bool is_reference = true;
  int layer = 0;       ///< 0 for I and P pictures, the anchors; B pictures count from 1.
  int group_size = 1;  ///< An anchor's: with the B pictures that follow it in coding order.

  int frames_since_idr = 0;
  int still_frames = 0;  ///< See `StillnessCounter`.
  int frame_num = 0;     ///< Not yet wrapped.
  int idr_pic_id = 0;
  /// Nearest first. List 0 has only earlier frames, and list 1 only later ones.
  std::array<boost::container::static_vector<Reference, kMaxListSize>, 2> lists{};
  bool reorders_list = false;
  boost::container::static_vector<Reference, kMaxStoredFrames> dropped{};  ///< To make room for this one.
  Weights weights{};
  Refresh refresh{};
  bool starts_refresh = false;  ///< It is a recovery point (D.2.8).

  int qp = 0;                                    ///< In 256ths, before each macroblock's offset.
  int still_offset = 0;                          ///< The part of that which refines a still picture.
  bool renews_still = false;                     ///< See `PrepareJob`.
  RateControl rate_control = RateControl::none;  ///< If there is any, the GPU shifts that.
  int lambda_share = 256;
  int filter_strength = 0;
  std::array<int, 2> filter_frames{};  ///< Before it and after it.
  /// Bit i is set if frame + 1 + i is an anchor in the look-ahead.
  std::uint64_t later_anchors = 0;

  [[nodiscard]] bool idr() const { return type == PictureType::i; }
  /// Whether a decoder can start here.
  [[nodiscard]] bool keyframe() const { return idr() || starts_refresh; }
  [[nodiscard]] bool predicts_from(std::int64_t other) const {
    return std::ranges::count(lists[other < frame ? 0 : 1], other, &Reference::frame) != 0;
  }
  [[nodiscard]] int whole_qp() const { return std::clamp((qp + 128) >> 8, 0, 51); }
};

}  // namespace vpipe
