#pragma once

// The stages that are not particular to H.264. Each has a twin in src/cpu/ that gives the same result.

#include <cstdint>
#include <numeric>

#include "gpu/runtime/launch.hpp"
#include "src/color_job.hpp"
#include "src/conversion_job.hpp"
#include "src/gather_job.hpp"
#include "src/image.hpp"
#include "src/stage_definitions.hpp"

namespace vpipe::gpu {

/// In parts, one for each thread block.
struct ClipCounts {
  static constexpr int kMaxParts = 1024;
  int used;
  int parts[kMaxParts];

  [[nodiscard]] std::int64_t total() const { return std::accumulate(parts, parts + used, std::int64_t{0}); }
};

/// Alone among the stages it runs on the caller's stream, a frame at a time. `counts` is in mapped memory.
void gather(const GatherJob& job, ClipCounts* counts, cudaStream_t stream);

struct ConvertJob {
  ColorJob colors;
  ConversionJob from;
  std::int16_t* filtered[3];  ///< Between the two filters, for a plane that has a horizontal one.
  Yuv to;
};

void convert(const Launch<ConvertJob>& frames);
/// The first step of `convert`.
void map_colors(const Launch<ConvertJob>& frames);

struct AnalysisJob {
  Geometry size;
  int denoise;
  Yuv input;  ///< Only its visible part is set.
  Yuv source;
  Pyramid pyramid;
  Pyramid previous;  ///< Null for a stream's first frame.
  Displacement* coarse;
  BlockCost* costs;
  CostSums* sums;
};

void filter(const Launch<AnalysisJob>& frames);
void build_pyramids(const Launch<AnalysisJob>& frames);
void search_blocks(const Launch<AnalysisJob>& frames);
void sum_costs(const Launch<AnalysisJob>& frames);

inline void analyse(const Launch<AnalysisJob>& frames) {
  filter(frames);
  build_pyramids(frames);
  search_blocks(frames);
  sum_costs(frames);
}

/// A sum in parts, one for each thread block, which the host adds up.
struct ErrorSums {
  static constexpr int kMaxParts = 64;
  std::uint64_t parts[kMaxParts];

  static constexpr int used(const Geometry& size) {
    return size.mb_height < kMaxParts ? size.mb_height : kMaxParts;
  }

  [[nodiscard]] std::uint64_t total(const Geometry& size) const {
    return std::accumulate(parts, parts + used(size), std::uint64_t{0});
  }
};

/// The squared error between the visible parts of two luma planes.
struct ErrorJob {
  Geometry size;
  Image a;
  Image b;
  ErrorSums* sums;
};

void sum_squared_errors(const Launch<ErrorJob>& frames);

}  // namespace vpipe::gpu
