#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>

#include "src/plan/b_adapt_costs.hpp"
#include "src/plan/long_term.hpp"
#include "src/plan/picture_plan.hpp"
#include "src/plan/picture_quality.hpp"
#include "src/plan/refresh_cycle.hpp"
#include "src/plan/syntax.hpp"

namespace vpipe {

/// How many of a mini-GOP's B pictures are no reference, if it may have so many `layers` of them.
[[nodiscard]] int leaves_among(int b_pictures, int layers);

/// Takes frames in display order, and cuts them into GOPs and mini-GOPs. The B pictures of a mini-GOP form a
/// hierarchy.
class GopPlanner {
 public:
  using MiniGop = boost::container::static_vector<PicturePlan, kMaxMiniGopSize>;

  GopPlanner(const VideoFormat& format, const Settings& settings, Syntax& syntax);

  /// `grid` is null unless the stream may have a long-term reference. It must last until the frame is taken.
  void add(bool scene_cut, bool forces_idr, int still_frames, const BAdaptCosts& costs,
           const SampleGrid* grid);
  /// The last `frames` that were added did not reach the decoder. They must all have been taken.
  void lose(int frames);
  /// Of the frames that are added from now on, none is an IDR picture sooner than this after a key picture.
  void set_key_distance(int frames) { key_distance_ = frames; }
  [[nodiscard]] bool empty() const { return cuts_.empty(); }
  /// Whether later frames can no longer change the next mini-GOP. No frame may be added until it is taken.
  [[nodiscard]] bool ready() const;

  /// Plans the next mini-GOP from the frames that there are, and returns it in coding order.
  MiniGop take();

 private:
  [[nodiscard]] int mini_gop_size() const;
  void add_b_pictures(int low, int high, int layer, MiniGop& mini_gop);
  void plan(int index, PictureType type, int layer, bool is_reference, MiniGop& mini_gop);

  CodingTools tools_;
  int key_distance_ = 0;
  int frames_since_key_ = 0;  ///< Counted up to the next frame that is added.
  bool owes_idr_ = false;     ///< A forced IDR picture is waiting for `key_distance_`.
  PictureQuality quality_;
  Syntax& syntax_;
  std::optional<RefreshCycle> refresh_;
  LongTermPlanner long_term_{tools_};
  const SampleGrid* grid_ = nullptr;  ///< The last frame's. Where there is one, no other frame waits.
  bool spares_cut_ = false;           ///< Whether that frame is a scene cut that starts no GOP.
  // These describe the frames that wait for a mini-GOP.
  boost::container::static_vector<bool, 2 * kMaxMiniGopSize> cuts_;
  boost::container::static_vector<int, 2 * kMaxMiniGopSize> still_frames_;
  boost::container::static_vector<BAdaptCosts, 2 * kMaxMiniGopSize> costs_;
  std::int64_t first_waiting_ = 0;
  int frames_in_gop_ = 0;
  std::int64_t idr_pictures_ = 0;
};

}  // namespace vpipe
