#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/cabac/buffers.hpp"
#include "gpu/h264/common/macroblock.hpp"
#include "gpu/h264/common/reference_picture.hpp"
#include "gpu/lookahead/block_data.hpp"
#include "gpu/ratecontrol/attempt.hpp"
#include "src/h264/slicing.hpp"
#include "src/h264/tools.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/plan/fade.hpp"
#include "src/plan/refresh.hpp"
#include "vpipe/stats.hpp"

namespace vpipe::gpu::h264 {

using vpipe::h264::Effort;
using vpipe::h264::Slicing;

/// A macroblock's current choice, as its neighbours see it.
struct FieldEntry {
  Motion motion;
  int cost;
  int skip_gain;  ///< The cost that it saves if its motion is what a skip infers.
};
static_assert(sizeof(FieldEntry) == 48);

/// A prediction that was tried, and the cost of the residual that it leaves.
template <int kLists>
struct alignas(8) Candidate {
  Vectors<kLists> vectors;
  int uncoded;  ///< Of the whole macroblock, if no residual is sent.
  int quadrants[4];
};

inline constexpr int kMaxCandidates = 31;  // A lane each; the last lane weighs intra.

/// What a macroblock keeps from one motion pass to the next.
template <int kLists>
struct SearchState {
  int count;
  Candidate<kLists> candidates[kMaxCandidates];
  Vectors<kLists> seen[32];  ///< Its `Neighbourhood` when it last chose.
};

struct alignas(8) IntraEstimate {
  int cost;
  int tries_4x4;
};

/// The intra macroblocks, in an order in which each follows the ones that it predicts from.
struct Wavefront {
  /// Blocks 0 and 1 are the first rank of those that code them, and each later rank doubles their number.
  static constexpr int kRanks = 8;

  int* memory = nullptr;
  int macroblocks = 0;

  static constexpr int ints(const Geometry& size) { return 3 * size.macroblocks() + kRanks + 1; }

  [[nodiscard]] constexpr int* reconstructed() const { return memory; }
  [[nodiscard]] constexpr int* order() const { return memory + macroblocks; }
  [[nodiscard]] constexpr int* depths() const { return order() + macroblocks; }
  /// For each rank, the place in the order from which it would only wait. The first rank's is the count.
  [[nodiscard]] constexpr int* ends() const { return depths() + macroblocks; }
  [[nodiscard]] constexpr int* next_ticket() const { return ends() + kRanks; }
};

/// `macroblock_layer()`, most significant bit first, less any I_PCM samples.
struct MacroblockBits {
  std::uint32_t words[kMaxMacroblockBits / 32];
};

/// Where a macroblock goes in a CAVLC slice.
struct alignas(16) Placement {
  int bits;  ///< Of its `MacroblockBits`; 0 if it is skipped.
  int pcm;
  int skip_run;
  int position;  ///< In bits, of its `mb_skip_run`.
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

/// A slice's start code, header and end.
inline constexpr int kMaxSliceOverheadBytes = 48;

/// Both are multiples of 16, and hold the worst case.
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
  int qp;             ///< Of every macroblock, unless there are `qps`.
  std::uint8_t* qps;  ///< For each macroblock, and then the slice's.
  int chroma_qp_offset;
  int lambda_share;
  const AttemptPlan* rate;  ///< Null unless its rate is controlled.
  int max_vertical_mv;
  Yuv source;
  const BlockCost* costs;
  const LookAheadBlock* look_ahead_blocks;  ///< Null with no look-ahead.

  int list_sizes[2]{};
  Sample* references[2][kMaxListSize]{};
  int distances[2][kMaxListSize]{};              ///< In frames, all positive.
  int bi_weights[kMaxListSize][kMaxListSize]{};  ///< By both refIdx: list 1's, in 64ths.
  Weights weights;
  Refresh refresh{};
  bool list_shrank{};  ///< The last picture's motion may name a reference that this one lacks.

  /// The passes go from the first to the second and back; the sweep fills the second. With no
  /// `look_ahead_blocks`, the first starts as the last picture's motion.
  FieldEntry* fields[2];
  IntraEstimate* intra_estimates;
  void* searches;  ///< A `SearchState` for each macroblock.
  Wavefront wavefront;
  Macroblock* macroblocks;
  Levels* levels;
  Yuv unfiltered;
  Yuv picture;
  Sample* as_reference{};  ///< Null if it is none.

  SliceHeader header{};
  InterSyntax* syntax{};
  MacroblockBits* bits{};  ///< This and `placements` are for CAVLC.
  Placement* placements{};
  SliceBuffers out{};
  CodedSizes sizes{};

  [[nodiscard]] constexpr bool intra() const { return type == PictureType::i; }
  [[nodiscard]] constexpr int qp_at(int index) const { return qps != nullptr ? qps[index] : qp; }
  [[nodiscard]] constexpr int slice_qp() const { return qp_at(size.macroblocks()); }
  /// The price of a macroblock's bits, as a share of what its QP alone gives.
  [[nodiscard]] constexpr int bit_price(int index, bool chroma = false) const {
    if (rate == nullptr) return lambda_share;
    const int scale =
        rate->split.contains(index, size.macroblocks()) ? rate->split_lambda_scale_q4 : rate->lambda_scale_q4;
    // Chroma's step stops growing long before luma's, so past QP 51 its price has further to go.
    return lambda_share * scale * (chroma ? 12 + scale / 4 : 16) >> 8;
  }
  /// Deblocking draws ghosts of sharp text on the paper beside intra macroblocks (8.7.2.4), and at a fine QP
  /// they are most of the error. P pictures mend them, so in a still picture they would come back as a pulse.
  [[nodiscard]] constexpr bool deblocks() const {
    constexpr int kLeastCoarseQp = 29;
    return rate == nullptr || rate->deblocking != Deblocking::coarse_only || slice_qp() >= kLeastCoarseQp;
  }
  /// Whether the VBV leaves the macroblock no bits.
  [[nodiscard]] constexpr bool is_forced_skip(int index) const {
    return rate != nullptr && rate->skips_rest && !rate->split.contains(index, size.macroblocks());
  }
  [[nodiscard]] constexpr ReferencePicture reference(int list, int index) const {
    return {references[list][index], size};
  }
  [[nodiscard]] constexpr const FieldEntry* final_field() const { return fields[effort.sweeps() ? 1 : 0]; }

  /// Which of a macroblock's quadrants a direct prediction leaves in place.
  [[nodiscard]] constexpr int still(int index) const {
    return type == PictureType::b ? reference(1, 0).still()[index] : 0;
  }
};

constexpr bool passes(const PictureJob& job, int attempt) {
  return job.rate->wants(attempt);
}

}  // namespace vpipe::gpu::h264
