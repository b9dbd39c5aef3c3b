#pragma once

// The stages of a picture whose rate is controlled, in order. Each is in the file of its name.

#include <algorithm>

#include "gpu/h264/encode.hpp"
#include "gpu/look_ahead/look_ahead.hpp"
#include "gpu/rate/ledger.hpp"

namespace vpipe::gpu {

struct RateJob {
  RateTarget target;
  Ledger* ledger;
  LedgerEntry* entry;
  bool anchor;
  Forecast forecast;  ///< An anchor's.
  const std::int16_t* exact_qps;
  const SliceTotals* totals;
  h264::Slicing slicing;
  const BinRange* bin_ranges;  ///< With CABAC, or else `placements`.
  const Placement* placements;
  std::uint16_t* sizes;  ///< Of each macroblock in the fitting trial, and then in the one too large.
  int prefix_bytes;
  int first_refreshed;  ///< The first macroblock that intra refresh would leave flat if it were held, or -1.
  RateReport* report;   ///< In mapped memory.

  [[nodiscard]] constexpr bool cabac() const { return bin_ranges != nullptr; }
  [[nodiscard]] constexpr bool key() const { return anchor && forecast.own.anchors == 0; }
  /// Under a cap, `kLastAttempt` may follow it.
  [[nodiscard]] constexpr Attempt last_free_attempt() const {
    if (target.bufsize == 0) return key() ? kThirdAttempt : kFirstAttempt;
    if (key()) return kSixthAttempt;
    // Each attempt's launches take time, and an ordinary P picture seldom misses in a large buffer.
    constexpr int kLargeBufferFrames = 20;
    const bool ordinary = anchor && !forecast.still && !forecast.sudden && forecast.band_complexity == 0;
    return ordinary && target.bufsize / kLargeBufferFrames >= forecast.usual.income.inflow ? kThirdAttempt
                                                                                           : kFourthAttempt;
  }
};

constexpr bool wants(const RateJob& job, int attempt) {
  return job.entry->wants(attempt);
}

void plan_rate(const Launch<RateJob>& pictures);
void judge_size(const Launch<RateJob>& pictures);
void hold_still(const Pictures& pictures);

/// The same pictures' jobs, for the same CUDA stream.
struct RatedPictures {
  Launch<PrepareJob> sources;
  Pictures pictures;
  Launch<RateJob> rates;

  [[nodiscard]] RatedPictures at(Attempt attempt) const {
    return {sources.at(attempt), pictures.at(attempt), rates.at(attempt)};
  }
};

/// From QPs to a verdict on the size.
inline void try_pictures(const RatedPictures& round, Attempt attempt) {
  const auto [sources, pictures, rates] = round.at(attempt);
  round_qps(sources);
  if (attempt == kFirstAttempt) filter_in_time(sources);
  if (attempt == kFirstAttempt || attempt == kThirdAttempt) {
    const Pictures searching = attempt == kFirstAttempt ? pictures : pictures.at(kNewSearch);
    prepare_pictures(searching);
    choose_modes(searching);
  }
  if (attempt >= kThirdAttempt) hold_still(pictures);
  code_macroblocks(pictures);
  write_slices(pictures);
  judge_size(rates);
}

/// All that a round needs once `map_qps` has run. A picture's size is known before
/// it becomes a reference. Either all have a cap or none.
inline void code_pictures_to_rate(const RatedPictures& round) {
  const RateJob* const first = round.rates.host_jobs + round.rates.first;
  const bool capped = first->target.bufsize != 0;
  Attempt last = kFirstAttempt;
  for (int i = 0; i < round.rates.count; ++i) last = std::max(last, first[i].last_free_attempt());
  plan_rate(round.rates);
  for (int attempt = kFirstAttempt; attempt <= last; ++attempt)
    try_pictures(round, static_cast<Attempt>(attempt));
  if (capped) try_pictures(round, kLastAttempt);
  make_references(round.pictures);
}

}  // namespace vpipe::gpu
