#pragma once

#include "gpu/lookahead/stages.hpp"
#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/slab.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// A stream's source frames on the device, and the jobs that analyse them and look ahead.
class FrameStore {
 public:
  FrameStore(Pools& pools, const VideoFormat& format, const Settings& settings, const Rings& rings);

  /// The ring as it is seen from `frame`.
  [[nodiscard]] FrameRing from(std::int64_t frame) const;
  [[nodiscard]] DeepRing deep() const { return {deep_memory_[0], bit_depth_}; }

  [[nodiscard]] AnalysisJob analysis_job(std::int64_t frame, const AnyYuv& input) const;
  [[nodiscard]] BAdaptJob b_adapt_job(std::int64_t frame) const;
  void collect_analysis(Completion& done) const;

  [[nodiscard]] LookAheadJob look_ahead_job(const PicturePlan& plan) const;
  /// The weights of a fade, which are known once the picture's look-ahead is done.
  [[nodiscard]] Weights fade(const PicturePlan& plan) const;

 private:
  struct Results {
    CostSums costs;
    BAdaptCosts spans;
    BrightnessSums brightness;
  };

  [[nodiscard]] bool seeks_fade(const PicturePlan& plan) const;

  Geometry size_;
  int bit_depth_;
  int denoise_;
  CodingTools tools_;
  int qp_;
  int samples_;
  int slots_;
  int pyramids_;
  Buffer<std::uint8_t> memory_;
  Slab<DeepSample> deep_memory_;
  Slab<BAdaptCosts> sampled_costs_;
  Slab<Results> results_;
  Slab<SampleGrid> grids_;
};

}  // namespace vpipe::gpu
