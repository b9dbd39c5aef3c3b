#pragma once

// A stream's rate control, as it stands in device memory. QPs are in 256ths.

#include <cstdint>

#include "rate/forecast.hpp"

namespace vpipe::gpu {

/// A picture is coded again until it fits. All attempts are launched, and the kernels of one that is not
/// wanted return at once.
enum Attempt : int {
  kFirstAttempt,
  // These keep the motion that was chosen before,
  kSecondAttempt,
  kThirdAttempt,
  kFourthAttempt,
  kStandIn,  ///< See `CapLimits`.
  kAccepted,
  kNewSearch,  ///< unless this goes before the third.
};

/// Past 51, bits get dearer in place of a larger step, up to eight times at this.
inline constexpr int kTopQp = 256 * 60;

/// What an attempt was given, and what it took.
struct Trial {
  int shift;
  int bits;  ///< 0 if there was none.
};

/// Macroblocks in raster order, and round the picture's end, that have a shift of their own.
struct Band {
  int first;
  int length;
  int shift;

  [[nodiscard]] constexpr bool contains(int index, int macroblocks) const {
    return index - first + (index < first ? macroblocks : 0) < length;
  }
};

/// What changes from one attempt to the next.
struct Progress {
  Attempt attempt;
  bool searches;
  int first_shift;
  int shift;         ///< Added to every QP that was planned.
  int qp;            ///< Their mean with it, as if they had no limits.
  int lambda_scale;  ///< In sixteenths.
  Band band;
  int band_lambda_scale;
  bool holds_rest;  ///< Only the band is coded.
  Trial too_large;
  Trial fitting;
  Trial last;  ///< With the mean shift, if it had a band; never one that held macroblocks.
  int bits;    ///< Once it is accepted.

  [[nodiscard]] constexpr bool wants(int step) const {
    return step == kNewSearch ? attempt == kThirdAttempt && searches : attempt == step;
  }
};

/// Its own members are the picture's terms, which are fixed before its first attempt.
struct LedgerEntry : Progress {
  Income income;
  int complexity;
  bool is_b;
  int estimate;
  int room;       ///< What the buffer surely holds at its time.
  int allowance;  ///< It may take no more.
  // Its first attempt stands only if it takes from `least` to `most`, which later ones aim at.
  int least;
  int most;
};

/// What some pictures took, and their complexity as their QPs scale it. Both are sums that fade.
struct Predictor {
  std::int64_t bits;
  std::int64_t load;
};

/// All 0 is a new stream's.
struct Accounts {
  std::int64_t settled;   ///< The pictures before this one are in `fullness` at their true sizes.
  std::int64_t fullness;  ///< Of the buffer, after the last of those.

  std::int64_t debt;  ///< Bits spent over the average's budget; an unsettled B picture's are its estimate.
  std::int64_t loan;  ///< What of the first picture is not yet in the debt, to spread it over seconds.
  std::int64_t first_loan;
  // Over the last minute: the bits as they would have been with no shift, and their budget.
  std::int64_t past_bits;
  std::int64_t past_budget;

  // By a picture's mean QP;
  Predictor key;
  Predictor anchor;
  Predictor refinement;
  // and by the stream's, for pictures whose own is not known yet.
  Predictor anchors;
  Predictor b_pictures;

  int shift;       ///< Of the last group.
  int next_band;   ///< Bands take turns round the picture.
  int refined_qp;  ///< About the QP at which what stands still was last coded.
  int key_offset;  ///< What a key picture's mean QP is expected to differ from the stream's by.
};

struct Ledger {
  static constexpr int kEntries = kMaxRateLag + 2 * kMaxGroupSize;

  Accounts accounts;
  LedgerEntry entries[kEntries];

  [[nodiscard]] constexpr LedgerEntry& operator[](std::int64_t coded) { return entries[coded % kEntries]; }
};

/// What the host is told of a picture.
struct RateReport {
  bool held;  ///< Some of its macroblocks, or all.
  bool underflowed;
};

}  // namespace vpipe::gpu
