#pragma once

// The search at half size, round a few centres for each macroblock.

#include "gpu/warp/block.cuh"
#include "gpu/warp/block_match.cuh"

namespace vpipe::gpu {

/// A macroblock at half size, which one thread holds.
class HalfSizeBlock {
 public:
  static constexpr int kPositions = 2 * kFineRadius + 1;
  /// A key holds a cost above the number of a position, so one minimum finds both.
  static constexpr int kKeyScale = 128;
  static_assert(kFineCentres * kPositions * kPositions <= kKeyScale);

  VPIPE_DEVICE HalfSizeBlock(const Image& image, const MbPosition& pos)
      : image_(image), x_(kSearchBlock * pos.x), y_(kSearchBlock * pos.y) {
#pragma unroll
    for (int y = 0; y < kSearchBlock; ++y) rows_[y] = word_at<Row>(at(x_, y_ + y));
  }

  static constexpr int penalty(int offset) {
    return kLengthPenalty * absolute(offset);
  }

  VPIPE_DEVICE int intra_cost() const {
    const Row above = word_at<Row>(at(x_, maximum(y_ - 1, 0)));
    IntraErrors errors;
#pragma unroll
    for (int i = 0; i < 2 * kSearchBlock; ++i)
      errors.add(rows_[i / 2].words[i % 2], above.words[i % 2], *at(maximum(x_ - 1, 0), y_ + i / 2));
    return errors.least([](int value) { return value; }, kSearchBlock * kSearchBlock, y_ > 0, x_ > 0);
  }

  /// The least key of the vectors round `centre`, whose positions are numbered by row and column.
  VPIPE_DEVICE int search(const Image& previous, Displacement centre) const {
    int errors[kPositions][kPositions] = {};
    add_errors(previous, x_ + centre.x - kFineRadius, y_ + centre.y - kFineRadius, errors);
    int key = INT32_MAX;
#pragma unroll
    for (int y = 0; y < kPositions; ++y) {
      int row_key = INT32_MAX;
#pragma unroll
      for (int x = 0; x < kPositions; ++x)
        row_key = minimum(row_key,
                          kKeyScale * errors[y][x] + (kKeyScale * penalty(centre.x + x - kFineRadius) + x));
      key = minimum(key, row_key + kKeyScale * penalty(centre.y + y - kFineRadius) + kPositions * y);
    }
    return key;
  }

 private:
  struct alignas(8) Row {
    Word words[2];
  };

  VPIPE_DEVICE const Sample* at(int x, int y) const {
    return simt::global(image_.data) + (y * image_.width + x);
  }

  /// Each row of the window at (left, top) is loaded and shifted once, for all the positions that cover it.
  VPIPE_DEVICE void add_errors(const Image& previous, int left, int top,
                               int (&errors)[kPositions][kPositions]) const {
    static_assert(kPositions == 5, "A row of the window is three words.");
    const int first = left & ~3;
    const AlignedColumns columns[4] = {
        {previous, first}, {previous, first + 4}, {previous, first + 8}, {previous, first + 12}};
#pragma unroll
    for (int row = 0; row < kSearchBlock + kPositions - 1; ++row) {
      Word words[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) words[i] = columns[i].row(top + row);
#pragma unroll
      for (int i = 0; i < 3; ++i) words[i] = simt::funnel_right(words[i], words[i + 1], 8 * left);
#pragma unroll
      for (int x = 0; x < kPositions; ++x) {
        const Word a = simt::funnel_right(words[x / 4], words[x / 4 + 1], 8 * x);
        const Word b = simt::funnel_right(words[x / 4 + 1], words[x / 4 + 2], 8 * x);
#pragma unroll
        for (int y = maximum(row + 1 - kSearchBlock, 0); y <= minimum(row, kPositions - 1); ++y) {
          const Word* own = rows_[row - y].words;
          errors[y][x] = simt::add_squared_error(own[0], a, simt::add_squared_error(own[1], b, errors[y][x]));
        }
      }
    }
  }

  Image image_;
  int x_;
  int y_;
  Row rows_[kSearchBlock];
};

/// Searches for a run of macroblocks. A thread takes one centre of one of them. Most macroblocks have equal
/// centres, of which only the first can win, so the searches that differ are listed first. This struct is a
/// block's shared memory.
class FineSearch {
 public:
  static constexpr int kThreads = 128;
  /// The length of a run. So many of a block's threads each look after a macroblock.
  static constexpr int kMacroblocks = 64;

  static constexpr int runs(const Geometry& size) { return divide_up(size.macroblocks(), kMacroblocks); }

  /// Block-wide.
  VPIPE_DEVICE void clear() {
    if (simt::thread() == 0) count_ = 0;
    simt::sync_block();
  }

  /// Warp-wide. Lists the searches of this thread's macroblock. The centres are the vectors of the four
  /// nearest blocks in `coarse`, and then `last`. Neighbours stay together in the list, since they read the
  /// same lines of memory.
  VPIPE_DEVICE void list(const Geometry& size, int index, const Displacement* coarse, Displacement last) {
    const MbPosition pos = MbPosition::at(minimum(index, size.macroblocks() - 1), size);
    Displacement centres[kFineCentres];
#pragma unroll
    for (int i = 0; i < kFineCentres; ++i)
      centres[i] = i < kFineCentres - 1 ? parent_vector(simt::global(coarse), size, pos, i) : last;
#pragma unroll
    for (int i = 0; i < kFineCentres; ++i) {
      bool is_new = index == pos.index;
#pragma unroll
      for (int k = 0; k < i; ++k) is_new &= bit_cast<Word>(centres[i]) != bit_cast<Word>(centres[k]);
      const std::uint32_t votes = simt::ballot(is_new);
      const int first =
          simt::shuffle(lane() == 0 ? simt::atomic_add(&count_, simt::population(votes)) : 0, 0);
      if (is_new)
        searches_[first + simt::population(votes & ((1U << lane()) - 1))] = kMacroblocks * i + simt::thread();
      centres_[i][simt::thread()] = centres[i];
      keys_[i][simt::thread()] = INT32_MAX;
    }
  }

  /// Block-wide. Makes the listed searches of the run that starts at macroblock `start`.
  VPIPE_DEVICE void run(const Geometry& size, int start, const Image& current, const Image& reference) {
    simt::sync_block();
#pragma unroll 1
    for (int i = simt::thread(); i < count_; i += kThreads) {
      const int centre = searches_[i] / kMacroblocks;
      const int own = searches_[i] % kMacroblocks;
      const HalfSizeBlock block(current, MbPosition::at(start + own, size));
      keys_[centre][own] = block.search(reference, centres_[centre][own]) + centre * kSide * kSide;
    }
    simt::sync_block();
  }

  /// The best match of this thread's macroblock. Of equal costs, it is the first by centre, row and column.
  VPIPE_DEVICE Match best() const {
    int key = INT32_MAX;
#pragma unroll
    for (const auto& keys : keys_) key = minimum(key, keys[simt::thread()]);
    const int position = key % HalfSizeBlock::kKeyScale;
    const Displacement centre = centres_[position / (kSide * kSide)][simt::thread()];
    const int x = centre.x + position % kSide - kFineRadius;
    const int y = centre.y + position / kSide % kSide - kFineRadius;
    return {Displacement::of(x, y),
            key / HalfSizeBlock::kKeyScale - HalfSizeBlock::penalty(x) - HalfSizeBlock::penalty(y)};
  }

 private:
  static constexpr int kSide = HalfSizeBlock::kPositions;

  /// Centre `i`, from 0 to 3, of a macroblock's search.
  static VPIPE_DEVICE Displacement parent_vector(const Displacement* coarse, const Geometry& size,
                                                 const MbPosition& pos, int i) {
    const int columns = divide_up(size.mb_width, 2);
    const int row = parent_block(pos.y, i >= 2, divide_up(size.mb_height, 2));
    const Displacement parent = coarse[row * columns + parent_block(pos.x, i % 2 != 0, columns)];
    return Displacement::of(2 * parent.x, 2 * parent.y);
  }

  Displacement centres_[kFineCentres][kMacroblocks];
  int keys_[kFineCentres][kMacroblocks];
  std::uint16_t searches_[kFineCentres * kMacroblocks];  ///< Each indexes those two.
  int count_;
};

}  // namespace vpipe::gpu
