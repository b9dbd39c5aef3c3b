#pragma once

// `round_qps` gives a picture one array of bytes. It has each macroblock's QP, then the slice's QP, and then
// a share of lambda for each macroblock. That share makes up for what the whole QP differs from the planned
// one.

#include "gpu/ratecontrol/attempt.hpp"
#include "src/image/geometry.hpp"

namespace vpipe::gpu {

/// A share of lambda has this many fractional bits.
inline constexpr int kLambdaShareBits = 7;

constexpr int lambda_share_index(const Geometry& size, int macroblock) {
  return size.macroblocks() + 1 + macroblock;
}

constexpr int qp_map_bytes(const Geometry& size) {
  return lambda_share_index(size, size.macroblocks());
}

// These are for a codec's job. It has a `size`, a `qp` and a `lambda_share`, and perhaps `qps` and a `rate`.

template <class Job>
constexpr int qp_at(const Job& job, int macroblock) {
  return job.qps != nullptr ? job.qps[macroblock] : job.qp;
}

/// A macroblock's lambda, as a share of what its QP alone gives.
template <class Job>
constexpr ShareQ8 bit_price(const Job& job, int macroblock, bool chroma = false) {
  if (job.qps == nullptr) return job.lambda_share;
  const ShareQ8 own =
      job.lambda_share * job.qps[lambda_share_index(job.size, macroblock)] >> kLambdaShareBits;
  const AttemptPlan* rate = job.rate;
  if (rate == nullptr) return own;
  const int scale_q4 = rate->split.contains(macroblock, job.size.macroblocks()) ? rate->split_lambda_scale_q4
                                                                                : rate->lambda_scale_q4;
  // Chroma's step stops growing long before luma's, so past `kMaxQp` its lambda has further to go.
  return own * scale_q4 * (chroma ? 12 + scale_q4 / 4 : 16) >> 8;
}

/// Whether the VBV leaves the macroblock no bits.
template <class Job>
constexpr bool is_forced_skip(const Job& job, int macroblock) {
  return job.rate != nullptr && job.rate->skips_rest &&
         !job.rate->split.contains(macroblock, job.size.macroblocks());
}

}  // namespace vpipe::gpu
