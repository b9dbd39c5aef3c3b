#pragma once

// Samples of more than 8 bits travel four to a pair of words. What has an 8-bit counterpart in samples.cuh
// has its name too, so that one template serves both depths.

#include <type_traits>

#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {

/// The leftmost sample is in the low half of the first pair.
struct alignas(8) DeepFour {
  Word pairs[2];
};

/// Four adjacent samples of the type `T`.
template <class T>
using Four = std::conditional_t<std::is_same_v<T, Sample>, Word, DeepFour>;

constexpr int sample_of(const DeepFour& four, int index) {
  return static_cast<int>(four.pairs[index / 2] >> 16 * (index % 2) & 0xffff);
}

/// A `Word` or a `DeepFour` of `sample(0)` to `sample(3)`.
template <class Samples, class SampleAt>
VPIPE_DEVICE Samples make_four(SampleAt sample) {
  if constexpr (std::is_same_v<Samples, Word>) {
    return make_word(sample);
  } else {
    return {{simt::permute(sample(0), sample(1), 0x5410), simt::permute(sample(2), sample(3), 0x5410)}};
  }
}

/// `address` must be aligned for all four.
template <class T>
VPIPE_DEVICE Four<T>& four_at(T* address) {
  return *reinterpret_cast<Four<T>*>(address);
}

/// Clears whatever lies above each sample's bits.
constexpr DeepFour masked(const DeepFour& four, int bit_depth) {
  const Word mask = 0x10001U * ((1U << bit_depth) - 1);
  return {{four.pairs[0] & mask, four.pairs[1] & mask}};
}

/// The 8-bit samples that are left without their lowest `extra_bits`.
VPIPE_DEVICE Word narrowed(const DeepFour& four, int extra_bits) {
  return simt::permute(four.pairs[0] >> extra_bits, four.pairs[1] >> extra_bits, 0x6420);
}

VPIPE_DEVICE int add_squared_error(const DeepFour& a, const DeepFour& b, int sum) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int difference = sample_of(a, i) - sample_of(b, i);
    sum += difference * difference;
  }
  return sum;
}

/// `kCount` adjacent columns from any `x`. Outside the first `width` x `height` of `image` they repeat the
/// edge. It has no branch, so that the loads of many rows can be in flight together.
template <int kCount>
class DeepColumns {
 public:
  VPIPE_DEVICE DeepColumns(const DeepImage& image, int x, int width, int height)
      : data_(image.data), pitch_(image.width), last_row_(height - 1) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) columns_[i] = clamp(x + i, 0, width - 1);
  }

  VPIPE_DEVICE DeepColumns(const DeepImage& image, int x)
      : DeepColumns(image, x, image.width, image.height) {}

  VPIPE_DEVICE int at(int column, int y) const {
    return simt::global(data_)[clamp(y, 0, last_row_) * pitch_ + columns_[column]];
  }

 private:
  const DeepSample* data_;
  int columns_[kCount];
  int pitch_;
  int last_row_;
};

}  // namespace vpipe::gpu
