#pragma once

// The deblocking filter (8.7.2) along one line of samples.

#include "gpu/h264/common/tables.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu::h264 {

/// alpha, beta and the three tC0 of one mean QP, in a word.
class Thresholds {
 public:
  Thresholds() = default;

  VPIPE_DEVICE Thresholds(int qp_p, int qp_q) {
    const int i = ((qp_p + qp_q + 1) >> 1) - kFirstFilteredIndex;
    bits_ = i < 0 ? 0 : kAlpha[i] | kBeta[i] << 8 | kTc0[i][0] << 13 | kTc0[i][1] << 18 | kTc0[i][2] << 23;
  }

  VPIPE_DEVICE int alpha() const { return bits_ & 0xff; }
  VPIPE_DEVICE int beta() const { return bits_ >> 8 & 31; }
  VPIPE_DEVICE int tc0(int bS) const { return bits_ >> (8 + 5 * bS) & 31; }

 private:
  int bits_;
};

/// 8.7.2.4 for one side. `s[0]` is p0 or q0, and `kAway` steps away from the edge.
template <int kAway>
VPIPE_DEVICE void filter_strongly(int* s, int other0, int other1, bool smooth) {
  const int s0 = s[0];
  const int s1 = s[kAway];
  s[0] = (2 * s1 + s0 + other1 + 2) >> 2;
  if (!smooth) return;
  const int s2 = s[2 * kAway];
  s[0] = (s2 + 2 * (s1 + s0 + other0) + other1 + 4) >> 3;
  s[kAway] = (s2 + s1 + s0 + other0 + 2) >> 2;
  s[2 * kAway] = (2 * s[3 * kAway] + 3 * s2 + s1 + s0 + other0 + 4) >> 3;
}

/// Filters the edge just before `q[0]`. Only an edge between macroblocks, which is `outer`, has a bS of 4.
template <bool kLuma>
VPIPE_DEVICE void filter_edge(int* q, int bS, bool outer, Thresholds limits) {
  if (bS == 0) return;
  const int p1 = q[-2];
  const int p0 = q[-1];
  const int q0 = q[0];
  const int q1 = q[1];
  const int beta = limits.beta();
  if (absolute(p0 - q0) >= limits.alpha() || absolute(p1 - p0) >= beta || absolute(q1 - q0) >= beta) return;
  const bool ap = kLuma && absolute(q[-3] - p0) < beta;
  const bool aq = kLuma && absolute(q[2] - q0) < beta;
  if (outer && bS == 4) {
    const bool small_step = absolute(p0 - q0) < (limits.alpha() >> 2) + 2;
    filter_strongly<-1>(q - 1, q0, q1, ap && small_step);
    filter_strongly<1>(q, p0, p1, aq && small_step);
    return;
  }
  const int tc0 = limits.tc0(bS);  // 8.7.2.3
  const int tc = tc0 + (kLuma ? int{ap} + int{aq} : 1);
  const int delta = clamp((4 * (q0 - p0) + p1 - q1 + 4) >> 3, -tc, tc);
  const int middle = (p0 + q0 + 1) >> 1;
  if (ap) q[-2] += clamp((q[-3] + middle - 2 * p1) >> 1, -tc0, tc0);
  if (aq) q[1] += clamp((q[2] + middle - 2 * q1) >> 1, -tc0, tc0);
  q[-1] = clip_sample(p0 + delta);
  q[0] = clip_sample(q0 - delta);
}

}  // namespace vpipe::gpu::h264
