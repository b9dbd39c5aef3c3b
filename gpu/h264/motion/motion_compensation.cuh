#pragma once

#include "gpu/h264/common/macroblock_warp.cuh"
#include "gpu/warp/patch.cuh"
#include "gpu/warp/prediction.cuh"

namespace vpipe::gpu::h264 {

/// From the first word of a patch's row to the last word of the next macroblock's.
inline constexpr int kNextMacroblockWords = 6;

/// The `Block` or `Patch` at (x, y), in half samples. With `kWalks`, it prefetches for the next macroblock.
template <class Samples, bool kWalks>
VPIPE_DEVICE Samples load_half_pel(const ReferencePicture& planes, int x, int y) {
  constexpr int kWords = sizeof(Samples) / (4 * sizeof(Word));
  const int offset = planes.offset((x & 1) + 2 * (y & 1), x >> 1, y >> 1);
  const Word* words = &word_at(simt::global(planes.data + (offset & ~3)));
  Samples samples;
#pragma unroll
  for (int i = 0; i < 4 * kWords; ++i) {
    const Word* row = words + std::ptrdiff_t{i % 4} * (planes.pitch >> 2) + i / 4;
    samples.rows[i] = simt::funnel_right(row[0], row[1], 8 * offset);
    if (kWalks && i < 4) simt::prefetch(row + kNextMacroblockWords);
  }
  return samples;
}

/// 8.4.2.2.1 for the `Block` or `Patch` at (x, y): the mean of the two nearest half-sample positions.
template <class Samples, bool kWalks = false>
VPIPE_DEVICE Samples predict_luma(const ReferencePicture& planes, int x, int y, MotionVector vector) {
  constexpr int kWidth = sizeof(Samples) / 4;
  // Once all of it is four samples outside the picture, moving further changes nothing.
  const int qx = clamp(4 * x + vector.x(), -4 * (kWidth + 4), 4 * (planes.width() + 4));
  const int qy = clamp(4 * y + vector.y(), -4 * 8, 4 * (planes.height() + 4));
  // On a diagonal, the two are the horizontal and the vertical half sample.
  const int rising = ~(qx >> 1 ^ qy >> 1) & 1;
  auto samples = load_half_pel<Samples, kWalks>(planes, qx >> 1, (qy + rising) >> 1);
  const auto other = load_half_pel<Samples, kWalks>(planes, (qx + 1) >> 1, (qy + 1 - rising) >> 1);
#pragma unroll
  for (int i = 0; i < kWidth; ++i) samples.rows[i] = average(samples.rows[i], other.rows[i]);
  return samples;
}

/// 8.4.2.2.2 for `kRows` rows of four samples from (x, y).
template <int kRows>
VPIPE_DEVICE Rows<kRows> predict_chroma(const ReferencePicture& planes, int plane, int x, int y,
                                        MotionVector vector) {
  const int offset = planes.chroma_offset(plane, clamp(x + (vector.x() >> 3), -4, planes.width() >> 1),
                                          clamp(y + (vector.y() >> 3), -kRows, planes.height() >> 1));
  return interpolate_chroma<kRows>(vector, [&](int column, int row) {
    const Word* words = &word_at(simt::global(planes.data) + (offset & ~3) + row * (planes.pitch >> 1));
    return simt::permute(words[0], words[1], 0x3210 + 0x1111 * ((offset & 3) + column));
  });
}

/// Explicit weighted prediction (8.4.2.3) from one reference.
VPIPE_DEVICE Word weigh(Word samples, int scale, int offset) {
  return make_word(
      [&](int i) { return clip_sample(((sample_of(samples, i) * scale + 32) >> Weights::kShift) + offset); });
}

/// A picture's predictions from its references (8.4.2).
template <int kLists>
class InterPredictor {
 public:
  explicit VPIPE_DEVICE InterPredictor(const PictureJob& job)
      : job_(job), size_(job.size), weighted_(kLists == 1 && job.weights.used()) {}

  VPIPE_DEVICE const Refresh& refresh() const { return job_.refresh; }

  template <class Samples = Block>
  VPIPE_DEVICE Samples luma(int x, int y, const Vectors<kLists>& vectors) const {
    return combine<Samples>(vectors, true,
                            [&](int list, MotionVector vector) { return luma<Samples>(x, y, list, vector); });
  }

  /// The prediction from one list, before `mix` or `fade`.
  template <class Samples = Block>
  VPIPE_DEVICE Samples luma(int x, int y, int list, MotionVector vector) const {
    return predict_luma<Samples>(reference(list, vector), x, y, vector);
  }

  template <int kRows>
  VPIPE_DEVICE Rows<kRows> chroma(int plane, int x, int y, const Vectors<kLists>& vectors) const {
    return combine<Rows<kRows>>(vectors, false, [&](int list, MotionVector vector) {
      return predict_chroma<kRows>(reference(list, vector), plane, x, y, vector);
    });
  }

  /// The weight of list 1 in a bi-prediction, in 64ths.
  VPIPE_DEVICE int later_weight(const Vectors<kLists>& vectors) const {
    return job_.bi_weights[vectors.list[0].reference()][vectors.list[kLists - 1].reference()];
  }

  /// Blends `other` into `samples`, with a `weight` in 64ths.
  template <class Samples>
  static VPIPE_DEVICE void mix(Samples& samples, const Samples& other, int weight) {
    constexpr int kRows = sizeof(Samples) / sizeof(Word);
    if (weight == 32) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) samples.rows[i] = average(samples.rows[i], other.rows[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kRows; ++i) samples.rows[i] = blend(samples.rows[i], other.rows[i], weight);
    }
  }

  /// Applies a fade's weights, if there are any.
  template <class Samples>
  VPIPE_DEVICE void fade(Samples& samples, bool is_luma) const {
    if (!weighted_) return;
    const Weights weights = job_.weights;
#pragma unroll
    for (Word& row : samples.rows)
      row = weigh(row, weights.scale, is_luma ? weights.luma_offset : weights.chroma_offset());
  }

 private:
  VPIPE_DEVICE ReferencePicture reference(int list, MotionVector vector) const {
    return {job_.references[list][vector.reference()], size_};
  }

  template <class Samples, class Predict>
  VPIPE_DEVICE Samples combine(const Vectors<kLists>& vectors, bool is_luma, Predict predict) const {
    const int first = vectors.first_list();
    Samples samples = predict(first, vectors.in(first));
    // A single prediction is mixed with itself. With no branch, the loads of both lists are in flight
    // together.
    const int last = vectors.list[kLists - 1].used() ? kLists - 1 : 0;
    if (kLists == 2) mix(samples, predict(last, vectors.in(last)), later_weight(vectors));
    fade(samples, is_luma);
    return samples;
  }

  const PictureJob& job_;
  Geometry size_;
  bool weighted_;
};

}  // namespace vpipe::gpu::h264
