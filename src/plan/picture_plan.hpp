#pragma once

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>

#include "src/base/fixed_point.hpp"
#include "src/plan/coding_tools.hpp"
#include "src/plan/fade.hpp"
#include "src/plan/refresh.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// A picture's part in the life of its stream's one long-term reference.
struct LongTermUse {
  /// The long-term reference is second in its list 0. If not, any that there is leaves the DPB.
  bool lists = false;
  bool replaces = false;     ///< Once it is coded, its nearest reference becomes the long-term one.
  bool opens_scene = false;  ///< It would be a key picture, but for a screen that may come back.
  /// Set if it is meant to become the long-term reference itself, as a picture of the background. A lower QP
  /// than this would code the camera's noise.
  std::optional<QpQ8> finest_qp{};
};

/// How one frame is to be coded, in terms that any block codec has. Every I picture is an IDR picture.
struct PicturePlan {
  std::int64_t frame = 0;  ///< Its place in display order, by which other pictures name it.
  std::int64_t coded = 0;  ///< Its place in coding order.
  PictureType type = PictureType::i;
  bool is_reference = true;
  /// Whether a picture may predict from it. That is so for every reference but some that end a GOP.
  bool is_read = true;
  int layer = 0;          ///< 0 for an anchor, which is an I or P picture. B pictures count from 1.
  int mini_gop_size = 1;  ///< For an anchor, itself and the B pictures that follow it in coding order.
  int frames_since_idr = 0;
  int still_frames = 0;        ///< See `StillnessCounter`.
  std::int64_t idr_index = 0;  ///< For an IDR picture, how many came before it in the video.

  /// The frames that it predicts from, nearest first. List 0 has only earlier ones, and list 1 only later
  /// ones.
  std::array<boost::container::static_vector<std::int64_t, kMaxListSize>, 2> lists{};
  /// The frames that leave the DPB to make room for it.
  boost::container::static_vector<std::int64_t, kMaxDpbFrames> dropped{};
  LongTermUse long_term{};
  Weights weights{};
  Refresh refresh{};
  bool starts_refresh = false;  ///< A period of intra refresh starts here, so this is a recovery point.

  QpQ8 qp = 0;            ///< The look-ahead adds each macroblock's offset to this, and rate control a shift.
  QpQ8 still_offset = 0;  ///< The part of `qp` that refines a still picture.
  bool renews_still = false;  ///< Its intra macroblocks, all or a refresh band, code a still picture anew.
  ShareQ8 lambda_share = 256;
  ShareQ8 filter_strength = 0;
  std::array<int, 2> filter_frames{};  ///< How many frames before it and after it the temporal filter reads.
  /// Bit i is set if frame + 1 + i is an anchor that MB-tree takes into account.
  std::uint64_t later_anchors = 0;
  /// How many anchors after those a short look-ahead has to guess.
  int unseen_anchors = 0;

  [[nodiscard]] bool idr() const { return type == PictureType::i; }
  [[nodiscard]] bool is_anchor() const { return layer == 0; }
  /// Whether a decoder can start here.
  [[nodiscard]] bool keyframe() const { return idr() || starts_refresh; }
  [[nodiscard]] bool predicts_from(std::int64_t other) const {
    return std::ranges::count(lists[other < frame ? 0 : 1], other) != 0;
  }
  [[nodiscard]] int whole_qp() const { return std::clamp((qp + 128) >> 8, 0, kMaxQp); }
};

}  // namespace vpipe
