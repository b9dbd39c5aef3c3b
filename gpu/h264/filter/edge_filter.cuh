#pragma once

// The deblocking filter (8.7.2) along one line of samples, in place.

#include "gpu/warp/samples.cuh"

namespace vpipe::gpu::h264 {

/// alpha, beta and the three tC0 of one mean QP, in a word.
struct Thresholds {
  int bits;

  [[nodiscard]] constexpr int alpha() const { return bits & 0xff; }
  [[nodiscard]] constexpr int beta() const { return bits >> 8 & 31; }
  [[nodiscard]] constexpr int tc0(int bS) const { return bits >> (8 + 5 * bS) & 31; }
};

struct ThresholdTable {
  Thresholds by_index[52];
};

/// Tables 8-16 and 8-17. Below an index of 16, nothing is filtered.
constexpr ThresholdTable all_thresholds() {
  constexpr int kAlpha[36] = {4,  4,  5,   6,   7,   8,   9,   10,  12,  13,  15,  17,
                              20, 22, 25,  28,  32,  36,  40,  45,  50,  56,  63,  71,
                              80, 90, 101, 113, 127, 144, 162, 182, 203, 226, 255, 255};
  constexpr int kBeta[36] = {2,  2,  2,  3,  3,  3,  3,  4,  4,  4,  6,  6,  7,  7,  8,  8,  9,  9,
                             10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15, 15, 16, 16, 17, 17, 18, 18};
  constexpr int kTc0[36][3] = {
      {0, 0, 0},   {0, 0, 1},    {0, 0, 1},    {0, 0, 1},   {0, 0, 1},  {0, 1, 1},  {0, 1, 1},   {1, 1, 1},
      {1, 1, 1},   {1, 1, 1},    {1, 1, 1},    {1, 1, 2},   {1, 1, 2},  {1, 1, 2},  {1, 1, 2},   {1, 2, 3},
      {1, 2, 3},   {2, 2, 3},    {2, 2, 4},    {2, 3, 4},   {2, 3, 4},  {3, 3, 5},  {3, 4, 6},   {3, 4, 6},
      {4, 5, 7},   {4, 5, 8},    {4, 6, 9},    {5, 7, 10},  {6, 8, 11}, {6, 8, 13}, {7, 10, 14}, {8, 11, 16},
      {9, 12, 18}, {10, 13, 20}, {11, 15, 23}, {13, 17, 25}};
  ThresholdTable table{};
  for (int i = 0; i < 36; ++i)
    table.by_index[16 + i] = {kAlpha[i] | kBeta[i] << 8 | kTc0[i][0] << 13 | kTc0[i][1] << 18 |
                              kTc0[i][2] << 23};
  return table;
}

VPIPE_TABLE ThresholdTable kThresholds = all_thresholds();

/// `offset` is both FilterOffsetA and FilterOffsetB.
VPIPE_DEVICE Thresholds thresholds_between(int qp_p, int qp_q, int offset) {
  return kThresholds.by_index[clamp(((qp_p + qp_q + 1) >> 1) + offset, 0, kMaxQp)];
}

/// The samples on both sides of an edge, which lie `kStride` apart in memory. Chroma has no `p2` or `q2`.
template <bool kLuma, int kStride>
struct EdgeSamples {
  Sample* at;  ///< The address of `q0`.
  int p2 = kLuma ? at[-3 * kStride] : 0;
  int p1 = at[-2 * kStride];
  int p0 = at[-kStride];
  int q0 = at[0];
  int q1 = at[kStride];
  int q2 = kLuma ? at[2 * kStride] : 0;

  /// Only an edge between macroblocks, which is `outer`, can have a bS of 4. `bS` must not be 0.
  VPIPE_DEVICE void filter(int bS, Thresholds limits, bool outer = false) const {
    if (!is_filtered(limits)) return;
    const bool ap = kLuma && absolute(p2 - p0) < limits.beta();
    const bool aq = kLuma && absolute(q2 - q0) < limits.beta();
    if (outer && bS == 4) {
      const bool small_step = absolute(p0 - q0) < (limits.alpha() >> 2) + 2;
      filter_strongly<-kStride>(at - kStride, {p0, p1, p2}, {q0, q1, q2}, ap && small_step);
      filter_strongly<kStride>(at, {q0, q1, q2}, {p0, p1, p2}, aq && small_step);
      return;
    }
    const int tc0 = limits.tc0(bS);  // 8.7.2.3
    const int tc = tc0 + (kLuma ? int{ap} + int{aq} : 1);
    const int delta = clamp((4 * (q0 - p0) + p1 - q1 + 4) >> 3, -tc, tc);
    if (ap) at[-2 * kStride] = second_sample(p1, p2, tc0);
    at[-kStride] = clip_sample(p0 + delta);
    at[0] = clip_sample(q0 - delta);
    if (aq) at[kStride] = second_sample(q1, q2, tc0);
  }

  /// What `filter` would make of `q1` at an inner edge. It does not depend on `p2`.
  VPIPE_DEVICE int filtered_q1(int bS, Thresholds limits) const {
    return is_filtered(limits) && absolute(q2 - q0) < limits.beta() ? second_sample(q1, q2, limits.tc0(bS))
                                                                    : q1;
  }

 private:
  VPIPE_DEVICE bool is_filtered(Thresholds limits) const {
    return absolute(p0 - q0) < limits.alpha() &&
           maximum(absolute(p1 - p0), absolute(q1 - q0)) < limits.beta();
  }

  VPIPE_DEVICE int second_sample(int s1, int s2, int tc0) const {
    return s1 + clamp((s2 + ((p0 + q0 + 1) >> 1) - 2 * s1) >> 1, -tc0, tc0);
  }

  /// 8.7.2.4 for the side whose samples are `s`. `kAway` steps away from the edge.
  template <int kAway>
  static VPIPE_DEVICE void filter_strongly(Sample* out, const int (&s)[3], const int (&other)[3],
                                           bool smooth) {
    const int inner = s[1] + s[0] + other[0];
    out[0] = smooth ? (s[2] + 2 * inner + other[1] + 4) >> 3 : (2 * s[1] + s[0] + other[1] + 2) >> 2;
    if (!smooth) return;
    out[kAway] = (s[2] + inner + 2) >> 2;
    out[2 * kAway] = (2 * out[3 * kAway] + 3 * s[2] + inner + 4) >> 3;
  }
};

}  // namespace vpipe::gpu::h264
