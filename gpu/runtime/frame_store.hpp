#pragma once

#include "gpu/look_ahead/look_ahead.hpp"
#include "gpu/runtime/slab.hpp"
#include "gpu/stages/stages.hpp"
#include "src/backend.hpp"

namespace vpipe::gpu {

/// A stream's source frames on the device, and the jobs that analyse them and look ahead.
class FrameStore {
 public:
  FrameStore(Pools& pools, const VideoFormat& format, const Settings& settings, const Rings& rings);

  [[nodiscard]] FrameRing round(const Task& task) const;

  [[nodiscard]] AnalysisJob analysis_job(const Task& task, const Yuv& input) const;
  [[nodiscard]] SurveyJob survey_job(const Task& task) const;
  void collect_analysis(Task& task) const;

  [[nodiscard]] LookJob look_job(const Task& task) const;
  void collect_look(Task& task) const;

 private:
  struct Results {
    CostSums costs;
    SpanCosts spans;
    BrightnessSums brightness;
  };

  [[nodiscard]] bool seeks_fade(const PicturePlan& plan) const;

  Geometry size_;
  int denoise_;
  CodingTools tools_;
  int qp_;
  int samples_;
  int slots_;
  Buffer<std::uint8_t> memory_;
  Slab<SpanCosts> surveys_;
  Slab<Results> results_;
};

}  // namespace vpipe::gpu
