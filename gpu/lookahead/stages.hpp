#pragma once

// The stages that work on source pictures alone, and so wait for no encoding. Each is in the file of its
// name.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/launch.hpp"
#include "src/lookahead/frame_ring.hpp"
#include "src/plan/b_adapt_costs.hpp"
#include "src/plan/fade.hpp"
#include "src/plan/refresh.hpp"

namespace vpipe::gpu {

void search_blocks(const Launch<AnalysisJob>& frames);
void sum_costs(const Launch<AnalysisJob>& frames);

/// The job that analyses `input` into the rings' own slot.
inline AnalysisJob analysis_job_for(const FrameRing& frames, const DeepRing& deep, const AnyYuv& input,
                                    bool has_previous, int denoise, CostSums* sums) {
  AnalysisJob job{frames.size,      denoise,           input,
                  frames.source(0), frames.pyramid(0), has_previous ? frames.pyramid(-1) : Pyramid(),
                  frames.coarse(0), frames.costs(0),   sums};
  if (deep.is_used()) job.deep_source = deep.source(frames, 0);
  return job;
}

/// Makes each frame's source picture, and matches it with the frame before.
inline void analyse(const Launch<AnalysisJob>& frames) {
  filter(frames);
  build_pyramids(frames);
  search_blocks(frames);
  sum_costs(frames);
}

struct BAdaptJob {
  FrameRing frames;
  int spans;    ///< The longest span of frames that is priced.
  int samples;  ///< How many macroblocks are priced.
  int qp;
  BAdaptCosts* each;  ///< Room for the costs of each of those macroblocks.
  BAdaptCosts* mean;
};

/// Runs after `analyse`. The host places the B pictures by its results.
void estimate_b_adapt_costs(const Launch<BAdaptJob>& frames);

struct LookAheadJob {
  FrameRing frames;
  int offsets[2];        ///< The nearest reference in each list, or 0 if the list is empty.
  int trusted_distance;  ///< See `CodingTools`.
  int layer;             ///< See `PicturePlan`.
  int qp;
  bool propagates;             ///< Whether MB-tree is on.
  BrightnessSums* brightness;  ///< Null if fades are not looked for.
  /// Gets each macroblock's vector and costs in list 0, for the public `LookAhead`.
  MacroblockAnalysis* report = nullptr;
  int inferred_span = 0;  ///< See `CodingTools`.

  [[nodiscard]] constexpr int lists() const { return offsets[1] != 0 ? 2 : offsets[0] != 0 ? 1 : 0; }
  [[nodiscard]] constexpr int span() const { return offsets[1] - offsets[0]; }
  [[nodiscard]] constexpr bool is_inferred() const { return lists() == 2 && span() <= inferred_span; }
};

void match_references(const Launch<LookAheadJob>& frames);
void infer_matches(const Launch<LookAheadJob>& frames);
void propagate_mb_tree(const Launch<LookAheadJob>& frames);
void sum_brightness(const Launch<LookAheadJob>& frames);

/// Takes whole mini-GOPs, once they are planned.
inline void look_ahead(const Launch<LookAheadJob>& frames) {
  match_references(frames);
  infer_matches(frames);
  propagate_mb_tree(frames);
  sum_brightness(frames);
}

/// A picture that is about to be encoded. Every frame in its window has been through `look_ahead`.
struct PrepareJob {
  FrameRing frames;

  // `map_qps` takes these.
  QpQ8 qp;
  QpQ8 mb_tree_strength;  ///< 0 if no other picture predicts from this one.
  bool anchor;
  std::uint64_t later_anchors;  ///< See `PicturePlan`.
  int unseen_anchors;
  QpQ8 aq_strength;  ///< See `Tuning`.
  int banding_qps;   ///< See `Tuning`.
  Refresh refresh;
  const float* offsets;  ///< The caller's QP map, or null.
  /// Gets each macroblock's QP, which may lie past the limits. It is null if all QPs are the same.
  std::int16_t* qps_q8;

  // `filter_in_time` takes these.
  const QpQ8* rate_shift;  ///< What rate control adds to `qp`. Null if there is none.
  ShareQ8 filter_strength;
  int filter_frames[2];  ///< How many frames before the picture and after it are read.
  Yuv filtered;
  DeepRing deep_frames;
  DeepYuv deep_filtered;  ///< In a deep stream, `filtered` is its 8-bit copy.

  [[nodiscard]] constexpr bool filters() const { return filter_frames[0] + filter_frames[1] > 0; }
  [[nodiscard]] constexpr QpQ8 shift() const { return rate_shift != nullptr ? *rate_shift : 0; }
};

void map_qps(const Launch<PrepareJob>& pictures);
void filter_in_time(const Launch<PrepareJob>& pictures);

}  // namespace vpipe::gpu
