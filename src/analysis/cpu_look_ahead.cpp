// The public look-ahead on the calling thread. It matches a frame as it takes it, and finds the frame's QP
// offsets when they are collected.

#include <algorithm>
#include <memory>
#include <vector>

#include "src/analysis/engines.hpp"
#include "src/analysis/look_ahead_results.hpp"
#include "src/cpu/stages.hpp"
#include "src/image/picture_view.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::cpu {
namespace {

class CpuLookAhead final : public LookAheadEngine {
 public:
  CpuLookAhead(const VideoFormat& format, const LookAheadSettings& settings)
      : settings_(settings), format_(format), converter_(format) {}

  void take(std::int64_t index, const Frame& frame) override {
    if (frame.memory == Memory::device) throw UsageError("frames in device memory need a GPU");
    const AnyYuv converted(converted_.data(), size_, format_.bit_depth);
    converter_.convert(frame, view_of(converted));
    const FrameRing frames = ring_from(index);
    const Pyramid previous = frames.pyramid(-1);
    const std::span costs(frames.costs(0), count_);
    const AnyYuv picture = picture_of(frames);
    filter(read_only(converted), picture, size_, settings_.denoise);
    if (picture.is_deep()) narrow(picture, frames.source(0));
    build_pyramid(frames.source(0).luma, frames.pyramid(0));
    search_blocks(frames.pyramid(0), index > 0 ? &previous : nullptr,
                  std::span(frames.coarse(0), size_.quarter_blocks()), costs);
    sums_[frames.own] = sum_costs(costs);
    look_ahead(frames, index > 0, kAssumedQp, report_of(frames));
    taken_ = index + 1;
  }

  void advance(std::int64_t /*end*/) override {}

  CostSums collect(FrameAnalysis& analysis) override {
    const FrameRing frames = ring_from(analysis.frame);
    const LaterFrames later{
        static_cast<int>(std::min<std::int64_t>(settings_.depth, taken_ - 1 - analysis.frame))};
    analysis.macroblocks = report_of(frames);
    CostTotals totals;
    for (int i = 0; i < size_.macroblocks(); ++i) {
      offsets_[i] = mb_tree_qp_offset(frames, i, later, rounded_to_q8(settings_.strength));
      totals = totals + CostTotals::of(analysis.macroblocks[i]);
    }
    analysis.inter_cost = totals.inter;
    analysis.intra_cost = totals.intra;
    analysis.qp_offsets = offsets_;
    if (settings_.pictures) analysis.picture = read_only(picture_of(frames));
    return sums_[frames.own];
  }

  void release(void* /*stream*/) override {}
  [[nodiscard]] std::size_t device_memory() const override { return 0; }

 private:
  [[nodiscard]] FrameRing ring_from(std::int64_t frame) const {
    return FrameRing::at(ring_.get(), size_, slots_, slots_, frame);
  }

  AnyYuv picture_of(const FrameRing& frames) {
    return DeepRing{deep_ring_.get(), format_.bit_depth}.picture(frames, 0);
  }

  std::span<MacroblockAnalysis> report_of(const FrameRing& frames) {
    return std::span(reports_).subspan(frames.own * count_, count_);
  }

  LookAheadSettings settings_;
  VideoFormat format_;
  Geometry size_{format_.width, format_.height};
  Converter converter_;
  std::size_t count_ = size_.macroblocks();
  int slots_ = settings_.depth + kSpareFrames + 1;  // The caller still has the frame last collected.
  std::vector<std::uint8_t> converted_ = std::vector<std::uint8_t>(picture_bytes(format_));
  /// It is not cleared, so a short video touches only the slots that it needs.
  std::unique_ptr<std::uint8_t[]> ring_ =
      std::make_unique_for_overwrite<std::uint8_t[]>(FrameRing::bytes(size_, slots_, slots_));
  std::unique_ptr<DeepSample[]> deep_ring_ =
      std::make_unique_for_overwrite<DeepSample[]>(DeepRing::samples(format_, slots_));
  std::vector<CostSums> sums_ = std::vector<CostSums>(slots_);
  std::vector<MacroblockAnalysis> reports_ = std::vector<MacroblockAnalysis>(slots_ * count_);
  std::vector<float> offsets_ = std::vector<float>(count_);
  std::int64_t taken_ = 0;
};

}  // namespace
}  // namespace vpipe::cpu

std::unique_ptr<vpipe::LookAheadEngine> vpipe::cpu_look_ahead(const VideoFormat& format,
                                                              const LookAheadSettings& settings) {
  return std::make_unique<cpu::CpuLookAhead>(format, settings);
}
