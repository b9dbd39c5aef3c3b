#pragma once

// A stream's rate control, as it stands in device memory. QPs are in 256ths.

#include <cstdint>

#include "gpu/ratecontrol/attempt.hpp"
#include "src/rate/forecast.hpp"

namespace vpipe::gpu {

/// What an attempt was given, and what it took.
struct Trial {
  int shift;
  int bits;  ///< 0 if there was none.
};

/// What changes from one attempt to the next.
struct Progress : AttemptPlan {
  int first_shift;
  Trial too_large;
  Trial larger;  ///< The one that was too large before that.
  Trial fitting;
  Trial last;  ///< With the mean shift, if it had a band; never one that held macroblocks.
  int bits;    ///< Of the latest attempt.
};

/// Its own members are the picture's terms, which are fixed before its first attempt.
struct PictureRate : Progress {
  BufferFill fill;
  int complexity;
  bool is_b;
  int estimate;
  int room;       ///< What the buffer surely holds at its time.
  int allowance;  ///< It may take no more.
  // Its first attempt stands only if it takes from `least` to `most`, which later ones aim at.
  int least;
  int most;
  int leeway;        ///< By how much an anchor, or its B pictures, may exceed what was planned.
  int finest_shift;  ///< No attempt goes lower.
  int planned_qp;    ///< An anchor's mean, with no shift.
};

/// What some pictures took, and their complexity as their QPs scale it. Both are sums that fade.
struct Predictor {
  std::int64_t bits;
  std::int64_t load;
};

/// The last attempt at a key picture. How steeply bits follow the QP depends much on what is shown: they
/// halve every 7 QPs on a soft picture, and every 20 on sharp text.
struct KeySample {
  int bits;
  int qp;
  int complexity;  ///< 0 if there has been none.
  int flattening;  ///< What is added to `kKeyQpPerDoubling`.
};

/// All 0 is a new stream's.
struct StreamRate {
  std::int64_t settled;   ///< The pictures before this one are in `fullness` at their true sizes.
  std::int64_t fullness;  ///< Of the buffer, after the last of those.

  std::int64_t debt;  ///< Bits spent over the average's budget; an unsettled B picture's are its estimate.
  std::int64_t deferred;  ///< What of the last key picture is not yet in the debt, to spread it over its GOP.
  std::int64_t first_deferred;
  // Over the last minute: the bits as they would have been with no shift, and their budget.
  std::int64_t past_bits;
  std::int64_t past_budget;

  KeySample key;
  // By a picture's mean QP;
  Predictor anchor;
  Predictor refinement;
  // and by the stream's, for pictures whose own is not known yet.
  Predictor anchors;
  Predictor b_pictures;

  int shift;            ///< Of the last group.
  int next_shift;       ///< Of the group whose anchor is being coded.
  int next_split;       ///< Bands take turns round the picture.
  int refined_qp;       ///< About the QP at which what stands still was last coded.
  int key_offset;       ///< What a key picture's mean QP is expected to differ from the stream's by,
  int last_key_offset;  ///< and what was expected before this group.

  // Of the last group.
  bool was_still;
  bool was_key;
  bool was_cheap;  ///< Its anchor took no more than a picture's budget.
};

struct RateState {
  static constexpr int kEntries = kMaxRateLag + 2 * kMaxMiniGopSize;

  StreamRate stream;
  PictureRate pictures[kEntries];

  [[nodiscard]] constexpr PictureRate& operator[](std::int64_t coded) { return pictures[coded % kEntries]; }
};

/// What the host is told of a picture.
struct RateReport {
  bool skipped;  ///< Some of its macroblocks, or all.
  bool underflowed;
};

}  // namespace vpipe::gpu
