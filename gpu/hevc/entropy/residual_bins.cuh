#pragma once
// The bins of one group of a transform block's coefficients (7.3.8.11).

#include "gpu/cabac/bins.cuh"
#include "gpu/hevc/common/picture_job.hpp"
#include "gpu/hevc/transform/scans.cuh"

namespace vpipe::gpu::hevc {

struct CodedBlock {
  const Group* groups;
  std::uint64_t coded;  ///< A bit for each group that has levels.
  int log2_size;
  bool chroma;
  Scan scan;
  bool may_hide_signs;
};

/// A bit for each of a group's levels whose magnitude is over `limit`.
VPIPE_DEVICE std::uint32_t levels_over(const Group& group, int limit) {
  std::uint32_t mask = 0;
#pragma unroll
  for (int n = 0; n < 16; ++n) mask |= (absolute(group.values[n]) > limit ? 1U : 0U) << n;
  return mask;
}

/// Whether one of the group's coeff_abs_level_greater1_flags is set. Only its last eight levels have one.
VPIPE_DEVICE bool sets_greater1(const Group& group) {
  const std::uint32_t large = levels_over(group, 1);
  return large != 0 && simt::population(levels_over(group, 0) >> highest_bit(large)) <= 8;
}

template <class Out>
class GroupBins {
 public:
  VPIPE_DEVICE GroupBins(const CodedBlock& block, int index, Out& out)
      : block_(block), index_(index), scan_(block.log2_size, block.chroma, block.scan, index), out_(out) {}

  /// The group must not come after the block's last.
  VPIPE_DEVICE void write() {
    scan_.meet_neighbours(block_.coded);
    const bool has_levels = (block_.coded >> index_ & 1) != 0;
    const std::uint64_t later = block_.coded >> index_ >> 1;
    const bool is_flagged = later != 0 && index_ > 0;
    if (is_flagged) out_.put(scan_.coded_context(), has_levels);
    if (is_flagged && !has_levels) return;

    const std::uint32_t significant = has_levels ? levels_over(Group(block_.groups[index_]), 0) : 0;
    if (later == 0) last_position(scan_.last_position(highest_bit(significant)));
    // A flagged group has a level, so its first is implied if it has no other.
    const int end = is_flagged && significant == 1 ? 1 : 0;
#pragma unroll 1
    for (int n = later == 0 ? highest_bit(significant) - 1 : 15; n >= end; --n)
      out_.put(scan_.significant_context(n), (significant >> n & 1) != 0);
    if (!has_levels) return;
    const auto low = static_cast<std::uint32_t>(later);
    const int previous =
        index_ + 1 + (low != 0 ? lowest_bit(low) : 32 + lowest_bit(static_cast<std::uint32_t>(later >> 32)));
    levels(significant, scan_.context_set(later != 0 && sets_greater1(Group(block_.groups[previous]))));
  }

 private:
  VPIPE_DEVICE void last_position(Point at) {
    const LastCoordinate x(at.x);
    const LastCoordinate y(at.y);
    const auto put = [&](int context, bool value) { out_.put(context, value); };
    x.for_each_bin(kLastX, block_.log2_size, block_.chroma, put);
    y.for_each_bin(kLastY, block_.log2_size, block_.chroma, put);
    out_.bypass(joined({at.x & ((1U << x.suffix_bits) - 1), x.suffix_bits},
                       {at.y & ((1U << y.suffix_bits) - 1), y.suffix_bits}));
  }

  VPIPE_DEVICE void levels(std::uint32_t significant, int set) {
    const std::int16_t* values = block_.groups[index_].values;
    LevelState state;
    Code signs{0, 0};
    int first_large = 0;
    bool has_remainders = false;
#pragma unroll 1
    for (std::uint32_t rest = significant; rest != 0;) {
      const int level = values[take_last(rest)];
      const int magnitude = absolute(level);
      if (state.sends_greater1()) out_.put(kGreater1 + 4 * set + state.greater1_context, magnitude > 1);
      if (state.sends_greater2()) first_large = magnitude;
      has_remainders |= magnitude >= state.base_level();
      state.take(magnitude);
      const bool is_hidden =
          rest == 0 && block_.may_hide_signs && hides_sign(lowest_bit(significant), highest_bit(significant));
      if (!is_hidden) signs = joined(signs, {level < 0 ? 1U : 0U, 1});
    }
    if (first_large > 1) out_.put(kGreater2 + set, first_large > 2);
    out_.bypass(signs);
    state = {};
#pragma unroll 1
    for (std::uint32_t rest = has_remainders ? significant : 0; rest != 0;) {
      const int magnitude = absolute(values[take_last(rest)]);
      if (magnitude >= state.base_level())
        out_.bypass(remaining_code(magnitude - state.base_level(), state.rice));
      state.take(magnitude);
    }
  }

  const CodedBlock& block_;
  int index_;
  GroupScan scan_;
  Out& out_;
};

}  // namespace vpipe::gpu::hevc
