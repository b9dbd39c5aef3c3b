#include "gpu/backend/frame_store.hpp"

#include <algorithm>

#include "src/plan/picture_quality.hpp"

namespace vpipe::gpu {

/// The oldest frame that is held may still need those before it, to be matched with or filtered by. A batch
/// of the analysis must not overwrite the frames that B-adapt reads for it either.
FrameStore::FrameStore(Pools& pools, const VideoFormat& format, const Settings& settings, const Rings& rings)
    : size_(format.width, format.height),
      bit_depth_(format.bit_depth),
      denoise_(settings.denoise),
      tools_(settings),
      qp_(equivalent_qp(format, settings)),
      samples_(tools_.b_adapt_samples_of(size_.macroblocks())),
      slots_(std::max(rings.frames + std::max(tools_.filter_reach, 1),
                      tools_.bframes + 1 + rings.analysis_batch)),
      pyramids_(rings.pyramids),
      memory_(pools.device.take<std::uint8_t>(FrameRing::bytes(size_, slots_, pyramids_))),
      deep_memory_(pools.device, 1, DeepRing::samples(format, slots_)),
      sampled_costs_(pools.device, rings.analysis_batch, samples_),
      results_(pools.mapped, slots_, 1),
      grids_(pools.mapped, tools_.long_term_references ? slots_ : 0, 1) {}

FrameRing FrameStore::from(std::int64_t frame) const {
  return FrameRing::at(memory_.get(), size_, slots_, pyramids_, frame);
}

AnalysisJob FrameStore::analysis_job(std::int64_t frame, const AnyYuv& input) const {
  AnalysisJob job =
      analysis_job_for(from(frame), deep(), input, frame > 0, denoise_, &results_[frame]->costs);
  job.grid = grids_[frame];
  return job;
}

BAdaptJob FrameStore::b_adapt_job(std::int64_t frame) const {
  return {.frames = from(frame),
          .spans = samples_ == 0 ? 0 : static_cast<int>(std::min<std::int64_t>(tools_.bframes + 1, frame)),
          .samples = samples_,
          .qp = qp_,
          .each = sampled_costs_[frame],
          .mean = &results_[frame]->spans};
}

void FrameStore::collect_analysis(Completion& done) const {
  const Results& results = *results_[done.task.input->number];
  done.costs = results.costs;
  done.b_adapt_costs = &results.spans;
  done.grid = grids_[done.task.input->number];
}

bool FrameStore::seeks_fade(const PicturePlan& plan) const {
  return tools_.weighted_prediction && plan.type == PictureType::p;
}

LookAheadJob FrameStore::look_ahead_job(const PicturePlan& plan) const {
  const auto offset = [&](int list) {
    return plan.lists[list].empty() ? 0 : static_cast<int>(plan.lists[list].front() - plan.frame);
  };
  return {.frames = from(plan.frame),
          .offsets = {offset(0), offset(1)},
          .trusted_distance = tools_.trusted_distance,
          .layer = plan.layer,
          .qp = plan.whole_qp(),
          .propagates = tools_.look_ahead_frames > 0,
          .brightness = seeks_fade(plan) ? &results_[plan.frame]->brightness : nullptr,
          .inferred_span = tools_.inferred_span};
}

Weights FrameStore::fade(const PicturePlan& plan) const {
  return seeks_fade(plan) ? find_fade(results_[plan.frame]->brightness) : Weights{};
}

}  // namespace vpipe::gpu
