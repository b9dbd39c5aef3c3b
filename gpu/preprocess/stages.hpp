#pragma once

// The stages that make a source picture from a frame. Each has a twin in src/cpu/ that gives the same result.

#include <cstdint>
#include <numeric>

#include "gpu/preprocess/tiling.hpp"
#include "gpu/runtime/launch.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/color_job.hpp"
#include "src/image/conversion_job.hpp"
#include "src/image/gather_job.hpp"
#include "src/image/picture_view.hpp"
#include "src/image/stamp.hpp"
#include "src/plan/sample_grid.hpp"

namespace vpipe::gpu {

/// How many samples of a frame were clipped. Each thread block counts a part of its own.
struct ClipCounts {
  static constexpr int kMaxParts = 1024;
  int used;
  int parts[kMaxParts];

  [[nodiscard]] std::int64_t total() const { return std::accumulate(parts, parts + used, std::int64_t{0}); }
};

/// Unlike the other stages, this one runs on the caller's stream, a frame at a time. `counts` is in mapped
/// memory.
void gather(const GatherJob& job, ClipCounts* counts, cudaStream_t stream);

struct ConvertJob {
  ColorJob colors;
  ConversionJob from;
  Tiling tilings[3];
  Stamp stamp;
  AnyYuv to;
  /// Unless it is null, this is set if the frame has a value beyond its depth. It is in mapped memory.
  int* exceeds_depth;

  /// Whether its mapped colours go by way of memory that its stream's frames take turns at.
  [[nodiscard]] bool needs_a_turn() const { return colors.rows > 0 && !colors.is_last; }
};

void convert(const Launch<ConvertJob>& frames);
// The first two steps of `convert`.
void check_depth(const Launch<ConvertJob>& frames);
void map_colors(const Launch<ConvertJob>& frames);
/// The last step of `convert`.
void draw_stamps(const Launch<ConvertJob>& frames);

struct AnalysisJob {
  Geometry size;
  int denoise;
  AnyYuv input;  ///< Only its visible part is set, and its planes may have only the visible rows.
  Yuv source;
  Pyramid pyramid;
  Pyramid previous;  ///< Null for a stream's first frame.
  Displacement* coarse;
  BlockCost* costs;
  CostSums* sums;
  SampleGrid* grid = nullptr;  ///< Null unless the stream may have a long-term reference.
  DeepYuv deep_source{};       ///< For a deep input, of which `source` is then the 8-bit copy.
};

void filter(const Launch<AnalysisJob>& frames);
void build_pyramids(const Launch<AnalysisJob>& frames);

}  // namespace vpipe::gpu
