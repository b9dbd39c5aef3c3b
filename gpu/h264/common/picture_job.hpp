#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/cabac/buffers.hpp"
#include "gpu/h264/common/intra_scratch.hpp"
#include "gpu/h264/common/macroblock.hpp"
#include "gpu/h264/common/motion_scratch.hpp"
#include "gpu/h264/common/reference_picture.hpp"
#include "gpu/ratecontrol/attempt.hpp"
#include "gpu/ratecontrol/qp_map.hpp"
#include "src/base/fixed_point.hpp"
#include "src/h264/slicing.hpp"
#include "src/h264/tools.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/lookahead/block_data.hpp"
#include "src/plan/fade.hpp"
#include "src/plan/refresh.hpp"
#include "vpipe/stats.hpp"

namespace vpipe::gpu::h264 {

using vpipe::h264::Effort;
using vpipe::h264::Fidelity;
using vpipe::h264::Slicing;

/// `macroblock_layer()`, most significant bit first, less any I_PCM samples.
struct MacroblockBits {
  std::uint32_t words[kMaxMacroblockBits / 32];
};

/// Where a macroblock goes in a CAVLC slice.
struct alignas(16) Placement {
  int bits;  ///< The length of its `MacroblockBits`, or 0 if it is skipped.
  int pcm;
  int skip_run;
  int position;  ///< The bit position of its `mb_skip_run`.
};

/// Each level takes at most two bins of the map, 14 of its prefix and three runs of bypass bins.
inline constexpr int kMaxMacroblockBins = kSamplesPerMacroblock * 19 + 512;

/// A skipped macroblock has a place of its own at the start of the pool, and needs no atomic.
inline constexpr int kSkipBins = 2;

/// What a picture's slice headers share: all between first_mb_in_slice and slice_qp_delta.
struct SliceHeader {
  std::uint8_t nal_unit_header;
  std::uint8_t bytes[27];
  int bits;
};

/// The most that a slice's start code, header and end take.
inline constexpr int kMaxSliceOverheadBytes = 48;

/// This size and `max_escaped_bytes` are multiples of 16, and hold the worst case.
constexpr std::size_t max_rbsp_bytes(const Geometry& size) {
  constexpr std::size_t kSkipRunBytes = 5;
  constexpr std::size_t kSpare = 512;
  return ((kMaxMacroblockBits / 8 + kSkipRunBytes) * size.macroblocks() +
          kMaxSliceOverheadBytes * size.mb_height + kSpare) /
         32 * 32;
}

constexpr std::size_t max_escaped_bytes(const Geometry& size) {
  return max_rbsp_bytes(size) * 3 / 2;
}

/// Room for a frame of about 3 Mbit at 1080p. Macroblocks past it are binarised again by the coder, slowly.
constexpr int max_pooled_bins(const Geometry& size) {
  return 512 * size.macroblocks();
}

/// One picture on its way through the kernels, in the order in which they use the members.
struct PictureJob {
  Geometry size;
  Slicing slicing;
  PictureType type;
  bool cabac;
  bool transform_8x8;
  Effort effort;
  Fidelity fidelity{};
  int qp;             ///< The whole QP of every macroblock, unless there are `qps`.
  std::uint8_t* qps;  ///< See gpu/ratecontrol/qp_map.hpp.
  int chroma_qp_offset;
  ShareQ8 lambda_share;
  const AttemptPlan* rate;  ///< Null unless its rate is controlled.
  int max_vertical_mv;
  Yuv source;
  const BlockCost* costs;
  const LookAheadBlock* look_ahead_blocks;  ///< Null with no look-ahead.

  int list_sizes[2]{};
  Sample* references[2][kMaxListSize]{};
  int distances[2][kMaxListSize]{};              ///< They are in frames, and all positive.
  int bi_weights[kMaxListSize][kMaxListSize]{};  ///< List 1's weight in 64ths, by both refIdx.
  Weights weights;
  Refresh refresh{};
  bool has_long_term{};  ///< The second reference in list 0 is a long-term one, which is not searched.
  bool list_shrank{};    ///< The last picture's motion may name a reference that this one lacks.

  /// The motion passes go from the first field to the second and back, and the sweep fills the second. With
  /// no `look_ahead_blocks`, the first starts as the last picture's motion.
  FieldEntry* fields[2];
  IntraEstimate* intra_estimates{};
  void* searches{};  ///< A `SearchState` for each macroblock.
  Wavefront wavefront{};
  BinCounts* bin_counts{};  ///< One for each of `kBinCounters`, if its effort has a trellis.
  Macroblock* macroblocks{};
  Levels* levels{};
  Yuv unfiltered{};
  Yuv picture;             ///< Has no data if nothing reads the deblocked picture.
  Sample* as_reference{};  ///< Null if the picture is no reference.

  SliceHeader header{};
  InterSyntax* syntax{};
  MacroblockBits* bits{};  ///< This and `placements` are for CAVLC.
  Placement* placements{};
  SliceBuffers out{};
  CodedSizes sizes{};

  [[nodiscard]] constexpr bool intra() const { return type == PictureType::i; }
  [[nodiscard]] constexpr bool sweeps_in(int search) const {
    return effort.sweeps() && search < effort.searches && !intra() && !effort.quick;
  }
  /// Only the last sweep goes by trials.
  [[nodiscard]] constexpr bool tries_in(int search) const {
    return sweeps_in(search) && effort.trials > 0 && search + 1 == effort.searches;
  }
  [[nodiscard]] constexpr int slice_qp() const { return qp_at(*this, size.macroblocks()); }
  /// Deblocking smears sharp text onto the background beside intra macroblocks (8.7.2.4), and at a fine QP
  /// that is most of the error. P pictures mend it, so on a still picture it would come back with each key
  /// picture.
  [[nodiscard]] constexpr bool deblocks() const {
    constexpr int kLeastCoarseQp = 29;
    return rate == nullptr || rate->deblocking != Deblocking::coarse_only || slice_qp() >= kLeastCoarseQp;
  }
  [[nodiscard]] constexpr int zero_words(int bins, int bytes) const {
    return cabac ? cabac_zero_words(bins, bytes, slicing) : 0;
  }

  [[nodiscard]] constexpr ReferencePicture reference(int list, int index) const {
    return {references[list][index], size};
  }
  [[nodiscard]] constexpr const FieldEntry* final_field() const { return fields[effort.sweeps() ? 1 : 0]; }

  /// The co-located macroblock's colZeroFlags: the quadrants in which direct prediction has no motion.
  [[nodiscard]] constexpr int col_zero(int index) const {
    return type == PictureType::b ? reference(1, 0).col_zero()[index] : 0;
  }
};

constexpr bool passes(const PictureJob& job, int attempt) {
  return job.rate->wants(attempt);
}

}  // namespace vpipe::gpu::h264
