#pragma once

// What rate control tells the encoder's kernels about a picture's next attempt. QPs are in 256ths.

#include <cstdint>

namespace vpipe::gpu {

/// A picture is coded again until it fits. All attempts are launched, and the kernels of one that is not
/// wanted return at once. Later attempts keep the motion of the first.
enum Attempt : int {
  kFirstAttempt,
  kSecondAttempt,
  kThirdAttempt,
  kFourthAttempt,
  // Only key pictures have these two: they are rare, and their errors last.
  kFifthAttempt,
  kSixthAttempt,
  /// This one cannot miss. It repeats an attempt that fitted, or else is the stand-in of `VbvLimits`.
  kLastAttempt,
  kAccepted,
  kNewSearch,  ///< This may go before the third attempt, and chooses the motion anew.
};

/// Past 51, bits get dearer in place of a larger step, up to eight times at this.
inline constexpr int kTopQp = 256 * 60;

/// Macroblocks in raster order, and round the picture's end, that have a shift of their own.
struct QpSplit {
  int first;
  int length;
  int shift;

  [[nodiscard]] constexpr bool contains(int index, int macroblocks) const {
    return index - first + (index < first ? macroblocks : 0) < length;
  }
};

enum class Deblocking : char {
  implied,  ///< The slice header does not mention it, as with every CRF.
  on,
  coarse_only,  ///< See `PictureJob::deblocks`.
};

/// All that rate control reads of a coded picture. The codec's kernels write it in each attempt.
struct CodedSizes {
  int* bits;  ///< Of the picture's slices, as they stand in its packet. Null unless the rate is controlled.
  /// Each macroblock's size, in any unit that goes roughly with its bits. Null unless there is a VBV.
  std::uint16_t* macroblocks;
};

struct AttemptPlan {
  Attempt attempt;
  bool searches;
  Deblocking deblocking;
  int shift;         ///< Added to every QP that was planned.
  int qp;            ///< Their mean with it, as if they had no limits.
  int lambda_scale;  ///< In sixteenths.
  QpSplit split;
  int split_lambda_scale;
  bool skips_rest;  ///< Only the band is coded.

  [[nodiscard]] constexpr bool wants(int step) const {
    return step == kNewSearch ? attempt == kThirdAttempt && searches : attempt == step;
  }
};

}  // namespace vpipe::gpu
