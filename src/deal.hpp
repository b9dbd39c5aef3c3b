#pragma once

// How one video is shared by several GPUs. It is cut into runs of equal length, which go to the hands in
// turn. A hand is a `Stream`, and numbers its own frames from 0 with no gaps.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "src/picture_plan.hpp"

namespace vpipe {

/// The frames in a run: whole GOPs, or a part of a very long one. The bytes depend on it, so nothing but the
/// GOP's length may.
[[nodiscard]] int run_length(int gop);

/// Each run starts with an IDR picture, so a place in coding order lies in the same run as that frame does.
struct Deal {
  int run;
  int hands;

  [[nodiscard]] int hand_of(std::int64_t frame) const { return static_cast<int>(frame / run % hands); }
  /// How many of the video's first `frames` are this hand's.
  [[nodiscard]] std::int64_t share_of(int hand, std::int64_t frames) const {
    const std::int64_t round = std::int64_t{run} * hands;
    return frames / round * run + std::clamp<std::int64_t>(frames % round - std::int64_t{hand} * run, 0, run);
  }
  [[nodiscard]] std::int64_t run_of(int hand, std::int64_t own_frame) const {
    return own_frame / run * hands + hand;
  }
  [[nodiscard]] std::int64_t frame_of(int hand, std::int64_t own_frame) const {
    return run_of(hand, own_frame) * run + own_frame % run;
  }
};

/// Carries the alternation of idr_pic_id (7.4.3) from run to run, though scene cuts decide how many IDR
/// pictures each has. For the control thread.
class IdrRelay {
 public:
  /// Once for each run, in any order.
  void report(std::int64_t run, int idr_pictures);
  /// Whether all runs before this one have been reported.
  [[nodiscard]] bool knows(std::int64_t run) const { return run <= next_run_; }
  /// The id of its first picture, once.
  int take(std::int64_t run) { return first_ids_.extract(run).mapped(); }

 private:
  std::map<std::int64_t, int> reported_;
  std::map<std::int64_t, int> first_ids_{{0, 0}};
  std::int64_t next_run_ = 0;
  int next_id_ = 0;
};

/// One hand's part in a deal, for its `Schedule`. Frames have the hand's own numbers.
class Hand {
 public:
  Hand(const Deal& deal, int index, std::shared_ptr<IdrRelay> relay)
      : deal_(deal), index_(index), relay_(std::move(relay)) {}

  [[nodiscard]] bool starts_run(std::int64_t frame) const { return frame % deal_.run == 0; }
  [[nodiscard]] bool ends_run(std::int64_t frame) const { return starts_run(frame + 1); }

  /// Clears what the analysis measured against the hand's last run, which is not what came before this one.
  void forget_last_run(FrameStats& stats) const;

  void count(const PicturePlan& plan) { idr_pictures_ += plan.idr() ? 1 : 0; }
  /// When all of the run that `frame` ends has been counted.
  void close_run(std::int64_t frame);

  /// False until the runs before it have been planned, which waits for no encoding.
  [[nodiscard]] bool can_number(const PicturePlan& anchor) const;
  /// Sets idr_pic_id, in coding order.
  void number(PicturePlan& anchor);

 private:
  Deal deal_;
  int index_;
  std::shared_ptr<IdrRelay> relay_;
  int idr_pictures_ = 0;
  int idr_pic_id_ = 0;
};

}  // namespace vpipe
