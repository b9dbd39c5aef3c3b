#pragma once

// The stages between a frame's analysis and its encoding. Each is in the file of its name.

#include <cstdint>

#include "gpu/look_ahead/frame_ring.hpp"
#include "gpu/rate/attempt.hpp"
#include "gpu/runtime/launch.hpp"
#include "src/fade.hpp"
#include "src/refresh.hpp"
#include "src/span_costs.hpp"

namespace vpipe::gpu {

struct SurveyJob {
  FrameRing frames;
  int spans;  ///< The longest.
  int samples;
  int qp;
  SpanCosts* each;
  SpanCosts* mean;
};

/// After the block search, before the frame is planned.
void survey(const Launch<SurveyJob>& frames);

struct LookJob {
  FrameRing frames;
  int offsets[2];  ///< Of the nearest reference in each list; 0 if there is none.
  int trusted_distance;
  int layer;
  int qp;
  bool spreads;
  BrightnessSums* brightness;  ///< Null if fades are not looked for.

  [[nodiscard]] constexpr int lists() const { return offsets[1] != 0 ? 2 : offsets[0] != 0 ? 1 : 0; }
};

void match_references(const Launch<LookJob>& frames);
void spread_worth(const Launch<LookJob>& frames);
void sum_brightness(const Launch<LookJob>& frames);

/// For whole groups.
inline void look(const Launch<LookJob>& frames) {
  match_references(frames);
  spread_worth(frames);
  sum_brightness(frames);
}

/// The members without a comment are `PicturePlan`'s and `CodingTools`'.
struct PrepareJob {
  FrameRing frames;
  int qp;
  int worth_strength;  ///< 0 if no other picture takes anything over.
  bool anchor;
  std::uint64_t later_anchors;
  int aq_strength;
  int banding_qps;
  Refresh refresh;
  bool renews_still;        ///< Its intra macroblocks, all or a band, code a still picture anew.
  const float* offsets;     ///< The caller's, or null.
  std::int16_t* exact_qps;  ///< In 256ths, and not yet within 0 to 51.
  std::uint8_t* qps;        ///< See `PictureJob`. Null if all are the same.
  AttemptPlan* rate;        ///< Null unless its rate is controlled.
  int filter_strength;
  int filter_frames[2];
  Yuv filtered;

  [[nodiscard]] constexpr bool filters() const { return filter_frames[0] + filter_frames[1] > 0; }
  [[nodiscard]] constexpr int shift() const { return rate != nullptr ? rate->shift : 0; }
};

constexpr bool wants(const PrepareJob& job, int attempt) {
  return job.rate->wants(attempt);
}

void map_qps(const Launch<PrepareJob>& pictures);
void round_qps(const Launch<PrepareJob>& pictures);
void filter_in_time(const Launch<PrepareJob>& pictures);

/// Once the frames in a picture's look-ahead have been looked at.
inline void prepare_sources(const Launch<PrepareJob>& pictures) {
  map_qps(pictures);
  round_qps(pictures);
  filter_in_time(pictures);
}

}  // namespace vpipe::gpu
