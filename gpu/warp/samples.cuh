#pragma once

// Samples travel four to a word, the leftmost in the low byte.

#include <cstdint>
#include "gpu/platform/simt.cuh"

#include "src/base/integers.hpp"
#include "src/image/image.hpp"

namespace vpipe::gpu {

using Word = std::uint32_t;
static_assert(sizeof(Word) == 4 * sizeof(Sample));

/// Sixteen bytes that move in one instruction.
struct alignas(16) Words4 {
  Word word[4];
};

constexpr int clip_sample(int value) {
  return clamp(value, 0, kMaxSample);
}

constexpr int sample_of(Word word, int index) {
  return static_cast<int>(word >> 8 * index & 0xff);
}
constexpr Word repeat(int sample) {
  return 0x01010101U * static_cast<Word>(sample);
}

/// The word of `sample(0)` to `sample(3)`, each from 0 to 255.
template <class SampleAt>
VPIPE_DEVICE Word make_word(SampleAt sample) {
  return simt::permute(simt::permute(sample(0), sample(1), 0x40), simt::permute(sample(2), sample(3), 0x40),
                       0x5410);
}

/// The mean of each pair of samples, rounded up.
constexpr Word average(Word a, Word b) {
  return (a | b) - (((a ^ b) & 0xfefefefe) >> 1);
}

VPIPE_DEVICE int add_samples(Word word, int sum) {
  return simt::add_products(word, 0x01010101, sum);
}

/// `address` must be aligned for a `T`.
template <class T = Word>
VPIPE_DEVICE T& word_at(std::uint8_t* address) {
  return *reinterpret_cast<T*>(address);
}

template <class T = Word>
VPIPE_DEVICE const T& word_at(const std::uint8_t* address) {
  return *reinterpret_cast<const T*>(address);
}

/// Four adjacent columns from any `x`. Outside the first `width` x `height` of `image` they repeat the edge.
/// It has no branch, so that the loads of many rows can be in flight together.
class ClampedColumns {
 public:
  VPIPE_DEVICE ClampedColumns(const Image& image, int x, int width, int height)
      : pitch_(image.width), last_row_(height - 1) {
    const auto column = [&](int i) { return clamp(x + i, 0, width - 1); };
    const int base = column(0) & ~3;
    first_ = image.data + base;
    second_ = (column(3) & ~3) - base;
    selector_ = column(0) + 0x10 * column(1) + 0x100 * column(2) + 0x1000 * column(3) - 0x1111 * base;
  }

  VPIPE_DEVICE ClampedColumns(const Image& image, int x)
      : ClampedColumns(image, x, image.width, image.height) {}

  VPIPE_DEVICE Word row(int y) const {
    const Sample* first = simt::global(first_) + std::ptrdiff_t{clamp(y, 0, last_row_)} * pitch_;
    return simt::permute(word_at(first), word_at(first + second_), selector_);
  }

 private:
  const Sample* first_;
  int second_;
  Word selector_;
  int pitch_;
  int last_row_;
};

/// Does what `ClampedColumns` does where `x` and the image's width are multiples of 4, which takes half the
/// loads.
class AlignedColumns {
 public:
  VPIPE_DEVICE AlignedColumns(const Image& image, int x)
      : first_(image.data + clamp(x, 0, image.width - 4)),
        selector_(x < 0              ? 0x0000
                  : x >= image.width ? 0x3333
                                     : 0x3210),
        pitch_(image.width),
        last_row_(image.height - 1) {}

  VPIPE_DEVICE Word row(int y) const {
    return simt::permute(word_at(simt::global(first_) + std::ptrdiff_t{clamp(y, 0, last_row_)} * pitch_), 0,
                         selector_);
  }

 private:
  const Sample* first_;
  Word selector_;
  int pitch_;
  int last_row_;
};

}  // namespace vpipe::gpu
