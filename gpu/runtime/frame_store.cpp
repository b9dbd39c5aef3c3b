#include "gpu/runtime/frame_store.hpp"

#include <algorithm>

#include "src/picture_quality.hpp"

namespace vpipe::gpu {

/// The oldest frame that is held may still need those before it, to be matched with or filtered by.
FrameStore::FrameStore(Pools& pools, const VideoFormat& format, const Settings& settings, const Rings& rings)
    : size_(format.width, format.height),
      denoise_(settings.denoise),
      tools_(settings),
      qp_(equivalent_qp(format, settings)),
      samples_(std::min(tools_.survey_samples, divide_up(size_.macroblocks(), 4))),
      slots_(rings.frames + std::max(tools_.filter_reach, tools_.bframes + 1)),
      memory_(pools.device.take<std::uint8_t>(slots_ * FrameRing::slot_bytes(size_))),
      surveys_(pools.device, kMaxBatchRounds, samples_),
      results_(pools.mapped, slots_, 1) {}

FrameRing FrameStore::round(const Task& task) const {
  return {memory_.get(), size_, slots_, static_cast<int>(task.stats.frame % slots_)};
}

AnalysisJob FrameStore::analysis_job(const Task& task, const Yuv& input) const {
  const FrameRing frames = round(task);
  return {.size = size_,
          .denoise = denoise_,
          .input = input,
          .source = frames.source(0),
          .pyramid = frames.pyramid(0),
          .previous = task.stats.frame == 0 ? Pyramid() : frames.pyramid(-1),
          .coarse = frames.coarse(0),
          .costs = frames.costs(0),
          .sums = &results_[task.stats.frame]->costs};
}

SurveyJob FrameStore::survey_job(const Task& task) const {
  const std::int64_t frame = task.stats.frame;
  return {.frames = round(task),
          .spans = samples_ == 0 ? 0 : static_cast<int>(std::min<std::int64_t>(tools_.bframes + 1, frame)),
          .samples = samples_,
          .qp = qp_,
          .each = surveys_[frame],
          .mean = &results_[frame]->spans};
}

void FrameStore::collect_analysis(Task& task) const {
  task.spans = &results_[task.stats.frame]->spans;
  task.costs = results_[task.stats.frame]->costs;
}

bool FrameStore::seeks_fade(const PicturePlan& plan) const {
  return tools_.weighted_prediction && plan.type == PictureType::p;
}

LookJob FrameStore::look_job(const Task& task) const {
  const PicturePlan& plan = task.plan;
  const auto offset = [&](int list) {
    return plan.lists[list].empty() ? 0 : static_cast<int>(plan.lists[list].front().frame - plan.frame);
  };
  return {.frames = round(task),
          .offsets = {offset(0), offset(1)},
          .trusted_distance = tools_.trusted_distance,
          .layer = plan.layer,
          .qp = plan.whole_qp(),
          .spreads = tools_.look_ahead > 0,
          .brightness = seeks_fade(plan) ? &results_[plan.frame]->brightness : nullptr};
}

void FrameStore::collect_look(Task& task) const {
  PicturePlan& plan = task.plan;
  if (seeks_fade(plan)) plan.weights = find_fade(results_[plan.frame]->brightness);
  if (plan.weights.used()) plan.lists[0].resize(1);  // The weights fit no other.
}

}  // namespace vpipe::gpu
