#pragma once

// A stream's rate-control state, which lives in device memory.

#include <cstdint>

#include "gpu/ratecontrol/attempt.hpp"
#include "src/base/fixed_point.hpp"
#include "src/rate/forecast.hpp"

namespace vpipe::gpu {

/// The shift of one attempt, and the size that it gave.
struct Trial {
  QpQ8 shift;
  int bits;  ///< 0 if there was no such attempt.
};

/// The part of a picture's state that changes from one attempt to the next.
struct AttemptHistory : AttemptPlan {
  QpQ8 first_shift;
  Trial too_large;          ///< The latest attempt that took over `max_bits`.
  Trial earlier_too_large;  ///< The attempt that was too large before that one.
  Trial fitting;            ///< The latest attempt that stayed within `max_bits`.
  Trial last;               ///< The latest attempt with no forced skips. A split counts by its mean shift.
  int bits;                 ///< The size of the latest attempt of any kind.
};

/// Adds the picture's limits, which are fixed before its first attempt.
struct PictureRate : AttemptHistory {
  BufferFill fill;
  ComplexityQ4 complexity;
  bool is_b;
  int estimate;   ///< The bits that the model expects of the first attempt.
  int room;       ///< What the VBV buffer holds at worst when the picture is decoded.
  int allowance;  ///< The hard limit on its bits, which keeps the VBV.
  // The first attempt is accepted only if its size is in this range, and retries aim just under the top.
  int min_bits;
  int max_bits;
  int leeway;         ///< By how much an anchor, or its B pictures, may exceed what was planned.
  QpQ8 finest_shift;  ///< No attempt goes lower.
  QpQ8 planned_qp;    ///< An anchor's mean QP with no shift.
};

/// Learns bits per unit of complexity. Both members are sums over past pictures, in which older ones fade.
struct Predictor {
  std::int64_t bits;
  std::int64_t load;  ///< Their complexity, scaled by their QPs. See `SizeModel::load_of`.
};

/// The last attempt at a key picture. How steeply bits follow the QP depends much on what is shown: they
/// halve every 7 QPs on a soft picture, and every 20 on sharp text.
struct KeySample {
  int bits;
  QpQ8 qp;
  ComplexityQ4 complexity;  ///< 0 if there has been none.
  QpQ8 flattening;          ///< It is added to `kKeyQpPerDoubling`.
};

/// A new stream's state is all 0.
struct StreamRate {
  std::int64_t settled;   ///< The pictures before this one are in `fullness` at their true sizes.
  std::int64_t fullness;  ///< The bits in the VBV buffer after the last of those pictures.

  /// The bits spent over the ABR budget. An unsettled B picture counts as its estimate.
  std::int64_t debt;
  /// The last key picture's bits that are not yet in the debt. They join it over the GOP.
  std::int64_t deferred;
  std::int64_t initial_deferred;  ///< What `deferred` was just after that key picture.
  // The last minute's bits, as they would have been with no shift, and its budget.
  std::int64_t past_bits;
  std::int64_t past_budget;

  KeySample key;
  // These predict the anchor at hand by its mean QP: what has changed in it, and what refines its reference.
  Predictor change;
  Predictor refinement;
  // These predict by the stream's QP, for pictures whose own mean QP is not known yet.
  Predictor anchors;
  Predictor b_pictures;

  QpQ8 shift;            ///< The last mini-GOP's shift.
  QpQ8 next_shift;       ///< The shift of the mini-GOP whose anchor is being coded.
  int next_split;        ///< The next `QpSplit` starts at this macroblock, so that all get their turn.
  QpQ8 refined_qp;       ///< About the QP at which the picture's still parts were last coded.
  QpQ8 key_offset;       ///< How far a key picture's mean QP is expected to lie from the stream's.
  QpQ8 last_key_offset;  ///< What `key_offset` was before this mini-GOP.

  // These describe the last mini-GOP.
  bool was_still;
  bool was_key;
  bool was_cheap;  ///< Its anchor took no more than one picture's budget.
};

struct RateState {
  static constexpr int kEntries = kMaxRateLag + 2 * kMaxMiniGopSize;

  StreamRate stream;
  PictureRate pictures[kEntries];

  [[nodiscard]] constexpr PictureRate& operator[](std::int64_t coded) { return pictures[coded % kEntries]; }
};

/// What the host is told of a picture.
struct RateReport {
  Attempt next;      ///< What its last check asked for. The other members are set once that is `kAccepted`.
  bool skipped;      ///< Whether any of its macroblocks were forced skips.
  bool underflowed;  ///< Whether it broke the VBV.
};

}  // namespace vpipe::gpu
