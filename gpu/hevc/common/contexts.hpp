#pragma once

#include <cstdint>

namespace vpipe::gpu::hevc {

/// The first context of each syntax element.
enum Context : int {
  kSaoMerge,
  kSaoType,
  kSplitCu,
  kTransquantBypass = kSplitCu + 3,
  kSkip,
  kPredMode = kSkip + 3,
  kPartMode,
  kPrevIntraLuma = kPartMode + 2,
  kIntraChroma,
  kRootCbf,
  kMergeFlag,
  kMergeIndex,
  kInterPredIdc,
  kRefIdx = kInterPredIdc + 5,
  kMvpFlag,
  kMvdGreater0,
  kMvdGreater1,
  kQpDelta,
  kSplitTransform = kQpDelta + 2,
  kCbfLuma = kSplitTransform + 3,
  kCbfChroma = kCbfLuma + 2,
  kLastX = kCbfChroma + 4,
  kLastY = kLastX + 18,
  kCodedSubBlock = kLastY + 18,
  kSignificant = kCodedSubBlock + 4,
  kGreater1 = kSignificant + 42,
  kGreater2 = kGreater1 + 24,
  kContextCount = kGreater2 + 6,
};

using BitsQ6 = int;  ///< A number of bits, in 64ths of a bit.

/// What a bin of each context and value is taken to cost, in 64ths of a bit.
struct BinPrices {
  std::uint16_t bits[kContextCount][2];
  /// What a last coefficient's column and its row take, for luma and chroma. Those of a block of some size
  /// start at that index.
  std::uint16_t last_bits[2][64][2];
};

}  // namespace vpipe::gpu::hevc
