#pragma once
// Inter prediction (8.5.3.3) of a lane's strip of luma or its block of chroma. The filter for whole samples
// is one of the others, so every vector takes the same path.

#include "gpu/hevc/common/samples.cuh"
#include "gpu/hevc/common/tables.cuh"
#include "gpu/platform/byte_math.cuh"
#include "gpu/warp/block.cuh"

namespace vpipe::gpu::hevc {

/// The taps of a filter, at each of the four places that they can have among the bytes of three words.
struct ShiftedTaps {
  Word words[4][3];

  explicit VPIPE_DEVICE ShiftedTaps(std::uint64_t taps) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[i][0] = static_cast<Word>(taps << 8 * i);
      words[i][1] = static_cast<Word>(taps << 8 * i >> 32);
      words[i][2] = static_cast<Word>(taps >> 32 >> (32 - 8 * i));
    }
  }
};

/// Filters four places of a row. `words` are aligned, and the first tap lies `skew` samples into them.
template <int kTaps>
VPIPE_DEVICE void filter_row(const Sample* words, int skew, const ShiftedTaps& taps, int (&out)[4]) {
  constexpr int kWords = kTaps / 4 + 1;
  Word loaded[kWords + 1];
#pragma unroll
  for (int k = 0; k <= kWords; ++k) loaded[k] = word_at(words + 4 * k);
#pragma unroll
  for (int k = 0; k < kWords; ++k) {
    const Word samples = simt::funnel_right(loaded[k], loaded[k + 1], 8 * skew);
#pragma unroll
    for (int i = k == kWords - 1 ? 1 : 0; i < 4; ++i)
      out[i] = simt::add_products(samples, taps.words[i][k], k == 0 ? 0 : out[i]);
  }
}

template <int kTaps>
VPIPE_DEVICE void filter_row(const DeepSample* words, int skew, const ShiftedTaps& taps, int (&out)[4]) {
  const DeepSample* first = words + skew;
#pragma unroll
  for (int k = 0; k <= kTaps / 4; ++k) {
    const auto low = static_cast<int>(pack_halves(first[4 * k], first[4 * k + 1]));
    const auto high = static_cast<int>(pack_halves(first[4 * k + 2], first[4 * k + 3]));
#pragma unroll
    for (int i = 0; i < 4; ++i)
      out[i] = simt::add_wide_products(low, high, taps.words[i][k], k == 0 ? 0 : out[i]);
  }
}

template <bool kChroma>
inline constexpr int kPredictedRows = kChroma ? 4 : 8;

/// Motion may be chosen on a luma filter of four taps, which takes half the work of the standard's.
constexpr std::uint64_t short_luma_taps(int quarters) {
  return quarters == 0 ? 0x00004000 : quarters == 1 ? 0xfd1038fb : quarters == 2 ? 0xfa2626fa : 0xfb3810fd;
}

/// Adds the prediction of the samples from `at`, in their own plane, to `sums`. It has 14 bits if it is
/// exact, and otherwise 20.
template <class T, bool kChroma, bool kExact>
VPIPE_DEVICE void add_prediction(const ReferencePicture& reference, int plane, Point at, MotionVector vector,
                                 int bit_depth, int (&sums)[kPredictedRows<kChroma>][4]) {
  constexpr int kTaps = kChroma || !kExact ? 4 : 8;
  constexpr int kRows = kPredictedRows<kChroma>;
  constexpr int kFractionBits = kChroma ? 3 : 2;
  const auto taps_of = [](int part) {
    return kChroma  ? std::uint64_t{kChromaTaps[part & 7]}
           : kExact ? luma_taps(part & 3)
                    : short_luma_taps(part & 3);
  };
  const ShiftedTaps across(taps_of(vector.x()));
  const ShiftedTaps down(taps_of(vector.y()));
  // The first tap's place. Further out than this, all taps meet the picture's edge.
  const int x = clamp(at.x + (vector.x() >> kFractionBits) - kTaps / 2 + 1, -kTaps - 2,
                      (reference.width >> int{kChroma}) - 1);
  const int y = clamp(at.y + (vector.y() >> kFractionBits) - kTaps / 2 + 1, 2 - kTaps - kRows,
                      (reference.height >> int{kChroma}) - 1);
  const int pitch = reference.pitch(plane);
  const T* first = simt::global(reference.origin<T>(plane)) + (y * pitch + (x & ~3));

  // Each word holds a column's values in two rows.
  constexpr int kPairs = (kRows + kTaps) / 2;
  int pairs[kPairs][4];
#pragma unroll
  for (int pair = 0; pair < kPairs; ++pair) {
    int upper[4];
    int lower[4] = {};
    filter_row<kTaps>(first + 2 * pair * pitch, x & 3, across, upper);
    if (pair + 1 < kPairs) filter_row<kTaps>(first + (2 * pair + 1) * pitch, x & 3, across, lower);
    const int shift = sizeof(T) == 1 ? 0 : bit_depth - 8;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      pairs[pair][i] = static_cast<int>(pack_halves(upper[i] >> shift, lower[i] >> shift));
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      int sum = kExact ? 0 : sums[row][i];
#pragma unroll
      for (int k = 0; k < kTaps / 4; ++k)
        sum = simt::add_wide_products(pairs[row / 2 + 2 * k][i], pairs[row / 2 + 2 * k + 1][i],
                                      down.words[row % 2][k], sum);
      if (row % 2 != 0)
        sum = simt::add_low_products(pairs[row / 2 + kTaps / 2][i], down.words[1][kTaps / 4], sum);
      sums[row][i] = kExact ? sums[row][i] + (sum >> 6) : sum;
    }
  }
}

/// 8.5.3.3.4.3, for a fade. `samples` hold the rounding for `shift`.
template <bool kChroma>
VPIPE_DEVICE void weigh(const PictureJob& job, int shift, int extra_bits,
                        int (&samples)[kPredictedRows<kChroma>][4]) {
  const int scale = job.weights.scale;
  const int rounding = ((1 << Weights::kShift) - scale) * (1 << shift >> 1);
  const int offset = (kChroma ? job.weights.chroma_offset() : job.weights.luma_offset) * (1 << extra_bits);
#pragma unroll
  for (int i = 0; i < 4 * kPredictedRows<kChroma>; ++i)
    samples[i / 4][i % 4] =
        ((samples[i / 4][i % 4] * scale + rounding) >> (shift + Weights::kShift)) + offset;
}

/// 8.5.3.3.4.2: the prediction from either list or from both, before it is clipped.
template <class T, bool kChroma, bool kExact>
VPIPE_DEVICE void predict(const PictureJob& job, int plane, Point at, Motion motion,
                          int (&samples)[kPredictedRows<kChroma>][4]) {
  const int shift = (kExact ? 14 : 20) + (motion.is_bi() ? 1 : 0) - (sizeof(T) == 1 ? 8 : job.bit_depth);
#pragma unroll
  for (int i = 0; i < 4 * kPredictedRows<kChroma>; ++i) samples[i / 4][i % 4] = 1 << shift >> 1;
    // Lanes with one list share a turn, whichever list it is.
#pragma unroll 1
  for (int turn = 0; turn < (motion.is_bi() ? 2 : 1); ++turn) {
    const int list = motion.lists[0].used() ? turn : 1;
    const MotionVector vector = motion.in(list);
    add_prediction<T, kChroma, kExact>(job.reference(list, vector.reference()), plane, at, vector,
                                       job.bit_depth, samples);
  }
  if (job.weights.used()) return weigh<kChroma>(job, shift, sizeof(T) == 1 ? 0 : job.bit_depth - 8, samples);
#pragma unroll
  for (int i = 0; i < 4 * kPredictedRows<kChroma>; ++i) samples[i / 4][i % 4] >>= shift;
}

/// The prediction with 8 bits, on which the motion is chosen.
template <bool kChroma>
VPIPE_DEVICE Rows<kPredictedRows<kChroma>> predict_words(const PictureJob& job, int plane, Point at,
                                                         Motion motion) {
  int samples[kPredictedRows<kChroma>][4];
  if (!kChroma && job.effort.exact_filter) {
    predict<Sample, kChroma, true>(job, plane, at, motion, samples);
  } else {
    predict<Sample, kChroma, false>(job, plane, at, motion, samples);
  }
  Rows<kPredictedRows<kChroma>> words;
#pragma unroll
  for (int y = 0; y < kPredictedRows<kChroma>; ++y) words.rows[y] = simt::pack_saturated(samples[y]);
  return words;
}

}  // namespace vpipe::gpu::hevc
