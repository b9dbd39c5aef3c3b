#pragma once

// What rate control tells a codec's kernels about a picture's next attempt, and what it reads of the result.

#include <cstdint>

#include "src/base/fixed_point.hpp"

namespace vpipe::gpu {

/// A picture is coded again until it fits. An attempt is launched for a whole round, and its kernels return
/// at once for the pictures that do not want it. A retry keeps the motion that was last chosen.
enum Attempt : int {
  kFirstAttempt,
  kSecondAttempt,
  kThirdAttempt,
  kFourthAttempt,
  // Only key pictures get a fifth and a sixth attempt, because they are rare and their errors last.
  kFifthAttempt,
  kSixthAttempt,
  /// The last attempt cannot miss. It repeats one that fitted, or else is the all-skip fallback.
  kLastAttempt,
  kAccepted,
  kNewSearch,  ///< This is no attempt, but the gate of the motion search that may precede the third.
};

/// The highest QP that rate control asks for. Past `kMaxQp` the quantiser step cannot grow, so lambda grows
/// in its place, and is eight times as high here.
inline constexpr QpQ8 kTopQp = 256 * 60;

/// A run of macroblocks in raster order that has a QP shift of its own. It wraps round the picture's end.
struct QpSplit {
  int first;
  int length;
  QpQ8 shift;

  [[nodiscard]] constexpr bool contains(int index, int macroblocks) const {
    return index - first + (index < first ? macroblocks : 0) < length;
  }
};

enum class Deblocking : char {
  implied,  ///< It is on, as with every CRF, and the slice header need not say so.
  on,
  coarse_only,  ///< It is on only at coarse QPs. See `PictureJob::deblocks`.
};

/// All that rate control reads of a coded picture. The codec's kernels write it in each attempt.
struct CodedSizes {
  /// The size of the slices as they stand in the packet. Null unless the rate is controlled.
  int* bits;
  /// Each macroblock's size, in any unit that goes roughly with its bits. Null unless there is a VBV.
  std::uint16_t* macroblocks;
};

/// How a picture is to be coded in its next attempt.
struct AttemptPlan {
  Attempt attempt;
  bool searches;  ///< Whether the motion is chosen anew.
  Deblocking deblocking;
  QpQ8 shift;           ///< It is added to every QP that was planned.
  QpQ8 qp;              ///< The mean of the shifted QPs, before they are clamped.
  int lambda_scale_q4;  ///< It is above 1 only for a QP past `kMaxQp`.
  QpSplit split;
  int split_lambda_scale_q4;
  bool skips_rest;  ///< Whether the macroblocks outside the split are forced skips.

  /// `gate` is the `Attempt` that a kernel was launched for.
  [[nodiscard]] constexpr bool wants(int gate) const {
    return gate == kNewSearch ? attempt == kThirdAttempt && searches : attempt == gate;
  }
};

}  // namespace vpipe::gpu
