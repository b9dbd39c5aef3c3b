// The look-ahead in plain C++. It measures a frame as it takes it, and weighs it when it is collected.

#include <algorithm>
#include <vector>

#include "src/analysis/aligner.hpp"
#include "src/analysis/engines.hpp"
#include "src/analysis/hadamard.hpp"
#include "src/analysis/worth.hpp"
#include "src/cpu/vectorised.hpp"
#include "src/image/picture_view.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::cpu {
namespace {

Visible visible(const Image& image) {
  return {{image.data, image.width}, image.width, image.height};
}

/// `found` is from the block search, at half size.
VPIPE_VECTORISED MacroblockAnalysis measure(const Image& luma, const Image* previous, int x0, int y0,
                                            Displacement found) {
  const Patch<16> block(visible(luma), x0, y0);
  const auto cost = [&](auto predict) {
    int sum = 0;
    for (int i = 0; i < 16; ++i) {
      const int left = 4 * (i % 4);
      const int top = 4 * (i / 4);
      sum += hadamard_cost(
          [&](int x, int y) { return block.rows[top + y][left + x] - predict(left + x, top + y); });
    }
    return sum;
  };
  const std::uint32_t intra = intra_cost(block, visible(luma), x0, y0, cost);
  if (previous == nullptr) return {0, 0, intra, intra};
  const Aligner aligned(block, visible(*previous), x0 + 2 * found.x, y0 + 2 * found.y);
  const std::uint32_t inter = cost([&](int x, int y) { return aligned.prediction(x, y); });
  return {static_cast<std::int16_t>(8 * found.x + aligned.whole().x),
          static_cast<std::int16_t>(8 * found.y + aligned.whole().y), inter, intra};
}

class CpuLookAhead final : public LookAheadEngine {
 public:
  CpuLookAhead(const VideoFormat& format, const LookAheadSettings& settings)
      : settings_(settings), size_(format.width, format.height), converter_(format) {}

  void take(std::int64_t index, const Frame& frame) override {
    if (frame.memory == Memory::device) throw UsageError("frames in device memory need a GPU");
    const Yuv converted(converted_.data(), size_);
    converter_.convert(frame, view_of(converted));
    filter(read_only(converted), source(index), size_, settings_.denoise);
    build_pyramid(source(index).luma, pyramid(index));
    const Pyramid smaller = pyramid(index + 1);  // The ring has two.
    search_blocks(pyramid(index), index > 0 ? &smaller : nullptr, coarse_, costs_);
    const int slot = static_cast<int>(index % slots_);
    sums_[slot] = sum_costs(costs_);
    const Image previous = source(std::max<std::int64_t>(index - 1, 0)).luma;
    std::fill_n(frames_.inflows(slot), size_.macroblocks(), 0);
    for (int i = 0; i < size_.macroblocks(); ++i) {
      frames_.macroblocks(slot)[i] =
          measure(source(index).luma, index > 0 ? &previous : nullptr, 16 * (i % size_.mb_width),
                  16 * (i / size_.mb_width), costs_[i].vector);
      frames_.spread(slot, i, [](int* inflow, int share) { *inflow += share; });
    }
    taken_ = index + 1;
  }

  void advance(std::int64_t /*weighed*/) override {}

  CostSums collect(FrameAnalysis& analysis) override {
    const int slot = static_cast<int>(analysis.frame % slots_);
    const auto later = static_cast<int>(std::min<std::int64_t>(settings_.depth, taken_ - 1 - analysis.frame));
    CostTotals totals;
    for (int i = 0; i < size_.macroblocks(); ++i) {
      offsets_[i] = qp_offset(frames_.worth(slot, i, later), in_256ths(settings_.strength));
      totals = totals + CostTotals::of(frames_.macroblocks(slot)[i]);
    }
    analysis.inter_cost = totals.inter;
    analysis.intra_cost = totals.intra;
    analysis.macroblocks = {frames_.macroblocks(slot), offsets_.size()};
    analysis.qp_offsets = offsets_;
    if (settings_.pictures) analysis.picture = read_only(source(analysis.frame));
    return sums_[slot];
  }

  void release(void* /*stream*/) override {}
  [[nodiscard]] std::size_t device_memory() const override { return 0; }

 private:
  template <class T>
  [[nodiscard]] std::vector<T> per_macroblock(std::size_t count = 1) const {
    return std::vector<T>(count * size_.macroblocks());
  }

  Yuv source(std::int64_t index) { return {&sources_[index % source_slots_ * size_.picture_bytes()], size_}; }
  Pyramid pyramid(std::int64_t index) { return {&pyramids_[index % 2 * Pyramid::bytes(size_)], size_}; }

  LookAheadSettings settings_;
  Geometry size_;
  Converter converter_;
  int slots_ = settings_.depth + kSpareFrames + 1;  // The caller still has the one last collected.
  int source_slots_ = settings_.pictures ? slots_ : 2;
  std::vector<std::uint8_t> converted_ = std::vector<std::uint8_t>(size_.picture_bytes());
  std::vector<std::uint8_t> sources_ = std::vector<std::uint8_t>(source_slots_ * size_.picture_bytes());
  std::vector<std::uint8_t> pyramids_ = std::vector<std::uint8_t>(2 * Pyramid::bytes(size_));
  std::vector<Displacement> coarse_ = std::vector<Displacement>(size_.quarter_blocks());
  std::vector<BlockCost> costs_ = per_macroblock<BlockCost>();
  std::vector<CostSums> sums_ = std::vector<CostSums>(slots_);
  std::vector<MacroblockAnalysis> macroblocks_ = per_macroblock<MacroblockAnalysis>(slots_);
  std::vector<int> inflows_ = per_macroblock<int>(slots_);
  std::vector<float> offsets_ = per_macroblock<float>();
  MeasuredFrames frames_{size_, slots_, macroblocks_.data(), inflows_.data()};
  std::int64_t taken_ = 0;
};

}  // namespace
}  // namespace vpipe::cpu

std::unique_ptr<vpipe::LookAheadEngine> vpipe::cpu_look_ahead(const VideoFormat& format,
                                                              const LookAheadSettings& settings) {
  return std::make_unique<cpu::CpuLookAhead>(format, settings);
}
