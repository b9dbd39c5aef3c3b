#pragma once

// Samples travel four to a word, the leftmost in the low byte.

#include <cstdint>
#include <simt.cuh>

#include "image.hpp"

namespace vpipe::gpu {

using Word = std::uint32_t;

/// Sixteen bytes that move in one instruction.
struct alignas(16) Words4 {
  Word word[4];
};

// By value, unlike the standard ones: device code cannot take the address of a host constant.
constexpr int minimum(int a, int b) { return a < b ? a : b; }
constexpr int maximum(int a, int b) { return a > b ? a : b; }
constexpr int clamp(int value, int low, int high) { return minimum(maximum(value, low), high); }
constexpr int absolute(int value) { return value < 0 ? -value : value; }
constexpr int clip_sample(int value) { return clamp(value, 0, 255); }

constexpr int sample_of(Word word, int index) { return static_cast<int>(word >> 8 * index & 0xff); }
constexpr Word repeat(int sample) { return 0x01010101U * static_cast<Word>(sample); }

/// The word of `sample(0)` to `sample(3)`, each from 0 to 255.
template <class Sample>
VPIPE_DEVICE Word make_word(Sample sample) {
  return simt::permute(simt::permute(sample(0), sample(1), 0x40), simt::permute(sample(2), sample(3), 0x40), 0x5410);
}

/// Of each pair of samples, rounded up.
constexpr Word average(Word a, Word b) { return (a | b) - (((a ^ b) & 0xfefefefe) >> 1); }

VPIPE_DEVICE int add_samples(Word word, int sum) { return simt::add_products(word, 0x01010101, sum); }

/// `address` must be aligned for a `T`.
template <class T = Word>
VPIPE_DEVICE T& word_at(std::uint8_t* address) {
  return *reinterpret_cast<T*>(address);
}

template <class T = Word>
VPIPE_DEVICE const T& word_at(const std::uint8_t* address) {
  return *reinterpret_cast<const T*>(address);
}

/// Four samples from anywhere; outside the first `width` x `height` of `image` they repeat the edge.
VPIPE_DEVICE Word load_clamped(const Image& image, int x, int y, int width, int height) {
  const std::uint8_t* row = image.at(0, clamp(y, 0, height - 1));
  if (x >= 0 && x + 4 <= width) {
    return simt::funnel_right(word_at(row + (x & ~3)), word_at(row + ((x + 3) & ~3)), 8 * x);
  }
  return make_word([&](int i) { return row[clamp(x + i, 0, width - 1)]; });
}

VPIPE_DEVICE Word load_clamped(const Image& image, int x, int y) {
  return load_clamped(image, x, y, image.width, image.height);
}

}  // namespace vpipe::gpu
