#pragma once

// The exhaustive search. A team of threads takes a block, whose samples and window it keeps in shared memory.
// A thread tries a strip of vectors, one below another, so that each word it loads serves many of them.
//
// The errors come from the same `add_column_errors` as those of gpu/warp/block_match.cuh. The way that
// vectors are dealt to threads cannot be shared. That search keeps one 8x8 block in a warp's registers and
// has a small radius that is fixed when it is compiled, while here a block and its window can take 42 KB.

#include "gpu/analysis/plane_words.cuh"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/block_errors.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {

class SearchMotion {
 public:
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  static constexpr int kStrip = 11;  // Three strips cover the 33 rows of the default range.

  struct Shared {
    Words4 pool[2645];  // What one team needs for the largest block and range.
    std::uint64_t row_ranks[2 * kMaxSearchRange + kStrip];
    std::uint64_t ranks[kThreads];
  };

  explicit constexpr SearchMotion(const MotionSettings& settings)
      : side_(settings.block_size), range_(settings.range), lambda_(settings.lambda) {
    // Of the numbers of teams that fit in the pool, this picks the one that leaves the fewest threads idle.
    const auto rounds = [&](int teams) { return divide_up(tasks(), kThreads / teams); };
    for (int teams = 2; teams <= kMostTeams && teams * team_bytes() <= sizeof(Shared::pool); ++teams) {
      if (teams * rounds(teams_) > teams_ * rounds(teams)) teams_ = teams;
    }
  }

  [[nodiscard]] constexpr std::size_t team_bytes() const {
    return side_ * side_ + sizeof(Words4) * divide_up(window_rows() * window_words(), 4);
  }

  [[nodiscard]] constexpr int blocks(const MotionJob& job) const {
    return divide_up(blocks_of(job.plane, side_), teams_);
  }

  VPIPE_DEVICE void run(const MotionJob& job, int block, Shared& shared) const {
    const int members = kThreads / teams_;
    const int team = simt::thread() / members;
    const int member = simt::thread() % members;
    const int index = block * teams_ + team;
    const bool busy = team < teams_ && index < blocks_of(job.plane, side_);
    Words4* samples = shared.pool + (busy ? team : 0) * (team_bytes() / sizeof(Words4));
    if (busy) load(job, index, member, members, reinterpret_cast<Word*>(samples));
    if (const int row = simt::thread(); row < 2 * range_ + kStrip)
      shared.row_ranks[row] = row < positions() ? rank_on_axis(row, 8) : kNever;
    simt::sync_block();
    std::uint64_t best = kNever;
    for (int task = member; busy && task < tasks(); task += members)
      best =
          lesser(best, try_strip(samples, task % positions(), task / positions() * kStrip, shared.row_ranks));
    shared.ranks[simt::thread()] = best;
    simt::sync_block();
    if (!busy || member != 0) return;
    for (int i = 1; i < members; ++i) best = lesser(best, shared.ranks[simt::thread() + i]);
    job.motion.data[index] = motion_of(best, predictor_of(job, index));
  }

 private:
  static constexpr std::uint64_t kNever = std::uint64_t{1} << 63;
  static constexpr int kMostTeams = 32;

  [[nodiscard]] constexpr int positions() const { return 2 * range_ + 1; }
  [[nodiscard]] constexpr int tasks() const { return positions() * divide_up(positions(), kStrip); }
  [[nodiscard]] constexpr int window_rows() const {
    return divide_up(positions(), kStrip) * kStrip + side_ - 1;
  }
  [[nodiscard]] constexpr int window_words() const { return 2 * range_ / 4 + side_ / 4 + 1; }

  static constexpr std::uint64_t lesser(std::uint64_t a, std::uint64_t b) { return a < b ? a : b; }

  /// Fills a team's part of the pool. The block goes first, in columns that are eight samples wide, and the
  /// window follows row by row.
  VPIPE_DEVICE void load(const MotionJob& job, int index, int member, int members, Word* to) const {
    const int x = side_ * (index % divide_up(job.plane.width, side_));
    const int y = side_ * (index / divide_up(job.plane.width, side_));
    const int column_shift = highest_bit(2 * side_);
    for (int i = member; i < side_ * side_ / 4; i += members)
      to[i] = word_of(job.plane, x + 8 * (i >> column_shift) + 4 * (i & 1), y + (i >> 1 & (side_ - 1)));
    const BlockVector centre = predictor_of(job, index);
    const int left = x + centre.x - range_;
    const int top = y + centre.y - range_;
    const SamplePlane& from = job.reference;
    const auto fill = [&](auto read) {
#pragma unroll 4
      for (int i = member; i < window_rows() * window_words(); i += members) {
        const int row = i * words_inverse_q20_ >> 20;
        to[side_ * side_ / 4 + i] = read(left + 4 * (i - row * window_words()), top + row);
      }
    };
    // With no branch, the loads of several words are in flight together.
    if (left >= 3 && left + 4 * window_words() + 4 <= from.width) {
      fill([&](int column, int row) { return inner_word_of(from, column, row); });
    } else {
      fill([&](int column, int row) { return word_of(from, column, row); });
    }
  }

  /// A vector's rank packs its cost, bits, row and column into one number, so that the least rank also wins
  /// the ties. This is what the vector's position on one axis adds to it.
  VPIPE_DEVICE std::uint64_t rank_on_axis(int position, int shift) const {
    const int bits = 2 * highest_bit(2 * absolute(position - range_) + 1) + 1;
    return static_cast<std::uint64_t>(lambda_ * bits) << 32 | (bits << 16 | position << shift);
  }

  /// The least rank in a strip. The block's errors are added up over its 8x8 pieces.
  VPIPE_DEVICE std::uint64_t try_strip(const Words4* piece, int column, int first_row,
                                       const std::uint64_t* row_ranks) const {
    const Word* window =
        reinterpret_cast<const Word*>(piece) + side_ * side_ / 4 + first_row * window_words() + column / 4;
    int errors[kStrip] = {};
#pragma unroll 1
    for (int x = 0; x < side_; x += 8) {
#pragma unroll 1
      for (int y = 0; y < side_; y += 8, piece += 4) {
        Word samples[8][2];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const Words4 two_rows = piece[i];
#pragma unroll
          for (int j = 0; j < 4; ++j) samples[2 * i + j / 2][j % 2] = two_rows.word[j];
        }
        const Word* first = window + y * window_words() + x / 4;
        add_column_errors(
            samples, [&](int row) { return first + row * window_words(); }, column, errors);
      }
    }
    std::uint64_t best = kNever;
#pragma unroll
    for (int i = 0; i < kStrip; ++i)
      best = lesser(best, row_ranks[first_row + i] + (static_cast<std::uint64_t>(errors[i]) << 32));
    return best + rank_on_axis(column, 0);
  }

  [[nodiscard]] constexpr BlockMotion motion_of(std::uint64_t rank, BlockVector centre) const {
    const auto cost = static_cast<std::uint32_t>(rank >> 32);
    const auto field = [&](int shift) { return static_cast<int>(rank >> shift & 0xff); };
    return {{static_cast<std::int16_t>(centre.x + field(0) - range_),
             static_cast<std::int16_t>(centre.y + field(8) - range_)},
            cost - lambda_ * field(16),
            cost};
  }

  int side_;
  int range_;
  int lambda_;
  int words_inverse_q20_ = divide_up(1 << 20, window_words());  ///< It replaces a division.
  int teams_ = 1;
};
static_assert(SearchMotion({64, kMaxSearchRange}).team_bytes() == sizeof(SearchMotion::Shared::pool));

}  // namespace vpipe::gpu
