#pragma once
// Rate-distortion optimised quantisation. A lane rounds one group's coefficients from the last to the first,
// at the prices of the bins that they would take. It notes what the group costs in the middle of a block and
// what it costs as the last, and a lane for each block then chooses where that ends. Magnitudes are in 64ths
// of a step.

#include "gpu/hevc/transform/sheet.cuh"

namespace vpipe::gpu::hevc {

/// No transform block takes this many bits. Costs stop here, so that a quadrant's add up within 32 bits.
inline constexpr BitsQ6 kMostBlockCost = 1 << 22;

/// Every call is warp-wide.
class Quantiser {
 public:
  VPIPE_DEVICE Quantiser(const PictureJob& job, const Quality& quality, Sheet& sheet, const SheetUse& use)
      : prices_(simt::global(job.prices)),
        sheet_(sheet),
        use_(use),
        exact_(job.lossless),
        weight_(use.chroma ? quality.chroma_weight : quality.luma_weight) {
    const int qp = quality.scaled_qp(job, use.chroma);
    scale_ = exact_ ? 64 : ((1 << 20) + level_scale(qp % 6) / 2) / level_scale(qp % 6);
    shift_ = exact_ ? 0 : 23 + qp / 6 - job.bit_depth - use.log2_size;
  }

  /// The sheet must hold coefficients. `flag_bits` is what a block's cbf costs more if it is set. Each
  /// block's `Sheet::cost` is then the lesser of its cost with levels and without.
  VPIPE_DEVICE void run(BitsQ6 flag_bits) {
    const std::uint64_t likely = find_likely();
    use_.for_each_slot([&](int slot) {
      const std::uint64_t own = likely >> use_.first_of(slot) & bit_run(0, use_.block_slots());
      if (own >> (slot - use_.first_of(slot)) != 0) round_group(slot, own);
    });
    simt::sync_warp();
    use_.for_each_slot([&](int slot) {
      if (slot == use_.first_of(slot))
        choose_end(slot, likely >> slot & bit_run(0, use_.block_slots()), flag_bits);
    });
    simt::sync_warp();
  }

  /// Stores the levels of the slots in `kept`, and returns a bit for each of those that has any. `groups`
  /// starts at slot `first`.
  VPIPE_DEVICE std::uint64_t keep(std::uint64_t kept, Group* groups, int first = 0) const {
    return slot_ballot([&](int slot) {
      if ((kept >> slot & 1) == 0 || sheet_.last[slot] < 0) return false;
      std::int16_t* levels = sheet_.levels[slot];
      for (int n = sheet_.last[slot] + 1; n < 16; ++n) levels[n] = 0;
      if (!exact_) hide_sign(slot);
      Group group;
#pragma unroll
      for (int n = 0; n < 16; ++n) group.values[n] = levels[n];
      groups[slot - first] = group;
      return true;
    });
  }

 private:
  /// No smaller magnitude is worth a level.
  static constexpr int kLeastMagnitude = 38;
  /// A coefficient past this is always coded, so the limit cancels out. It keeps sums within 32 bits.
  static constexpr int kMostMagnitude = 1023;
  static constexpr BitsQ6 kNever = 1 << 29;

  template <class Vote>
  VPIPE_DEVICE std::uint64_t slot_ballot(Vote vote) const {
    std::uint64_t votes = 0;
#pragma unroll 1
    for (int first = 0; first < Sheet::kSlots && use_.slots >> first != 0; first += 32)
      votes |= std::uint64_t{simt::ballot(use_.has(first + lane()) && vote(first + lane()))} << first;
    return votes;
  }

  VPIPE_DEVICE BitsQ6 price(int context, bool value) const {
    return prices_->bits[context][value ? 1 : 0];
  }
  VPIPE_DEVICE int magnitude(int coefficient) const {
    return absolute(coefficient) * scale_ >> shift_;
  }
  VPIPE_DEVICE BitsQ6 error_cost(int error) const {
    return error * error * weight_ >> 10;
  }

  VPIPE_DEVICE BitsQ6 uncoded_cost(int magnitude) const {
    return exact_ ? (magnitude != 0 ? 1 << 17 : 0) : error_cost(minimum(magnitude, kMostMagnitude));
  }

  /// Sets each group's cost with no levels, and returns a bit for each that may get some.
  VPIPE_DEVICE std::uint64_t find_likely() {
    return slot_ballot([&](int slot) {
      const std::int16_t* first = sheet_.values + use_.index(slot, use_.scan(sheet_, slot).corner());
      int most = 0;
      BitsQ6 uncoded = 0;
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int own = magnitude(first[i / 4 * use_.pitch() + i % 4]);
        most = maximum(most, own);
        uncoded += uncoded_cost(own);
      }
      sheet_.uncoded[slot] = uncoded;
      sheet_.last[slot] = -1;
      return most >= kLeastMagnitude;
    });
  }

  /// The bits of a level that is not 0, but for sig_coeff_flag.
  VPIPE_DEVICE BitsQ6 level_bits(int level, const LevelState& state, int set) const {
    BitsQ6 bits = 64;
    if (state.sends_greater1()) bits += price(kGreater1 + 4 * set + state.greater1_context, level > 1);
    if (state.sends_greater2() && level > 1) bits += price(kGreater2 + set, level > 2);
    if (level >= state.base_level())
      bits += 64 * remaining_code(level - state.base_level(), state.rice).length;
    return bits;
  }

  /// Its costs are relative to having no levels. `likely` is that of the group's block.
  VPIPE_DEVICE void round_group(int slot, std::uint64_t likely) {
    const int index = slot - use_.first_of(slot);
    GroupScan scan = use_.scan(sheet_, slot);
    scan.meet_neighbours(likely);
    const BitsQ6 empty = price(scan.coded_context(), false);
    sheet_.cost[slot] = empty;
    sheet_.as_last[slot] = kNever;
    if (index > 0 && (likely >> index & 1) == 0) return;

    // Where several later groups have levels, the one before this is likely to have had one over 1.
    const std::uint64_t later = likely >> index >> 1;
    const int set = scan.context_set(simt::population(static_cast<std::uint32_t>(later)) >= 3);
    const auto* last_bits = prices_->last_bits[use_.chroma ? 1 : 0] + (1 << use_.log2_size);
    LevelState state;
    BitsQ6 sum = 0;
    BitsQ6 best_end = kNever;
    int last = -1;
    int highest = -1;
#pragma unroll 1
    for (int n = 15; n >= 0; --n) {
      const int coefficient = sheet_.values[use_.index(slot, scan.position(n))];
      const int own = magnitude(coefficient);
      const int context = scan.significant_context(n);
      BitsQ6 cost = price(context, false);
      int level = 0;
      if (own >= kLeastMagnitude) {
        int nearest = (own + 32) >> 6;
        BitsQ6 coded = error_cost(own - 64 * nearest) + level_bits(nearest, state, set);
        if (nearest > 1 && own < 64 * nearest) {
          const BitsQ6 lower = error_cost(own - 64 * (nearest - 1)) + level_bits(nearest - 1, state, set);
          nearest -= lower < coded ? 1 : 0;
          coded = minimum(coded, lower);
        }
        coded -= uncoded_cost(own);
        if (coded + price(context, true) < cost) {
          level = nearest;
          cost = coded + price(context, true);
          state.take(level);
          highest = maximum(highest, n);
          const Point at = scan.last_position(n);
          const BitsQ6 end = last_bits[at.x][0] + last_bits[at.y][1] - price(context, true) - sum;
          last = end < best_end ? n : last;
          best_end = minimum(best_end, end);
        }
      }
      sum += cost;
      sheet_.levels[slot][n] = static_cast<std::int16_t>(coefficient < 0 ? -level : level);
    }
    const BitsQ6 in_middle = sum + (index > 0 ? price(scan.coded_context(), true) : 0);
    const bool stays = index == 0 || (highest >= 0 && in_middle < empty);
    if (stays) sheet_.cost[slot] = in_middle;
    if (stays) sheet_.last[slot] = static_cast<std::int16_t>(highest);
    if (last >= 0) sheet_.as_last[slot] = 16 * ((sum + best_end) >> 4) + last;
  }

  /// The lowest four bits of `Sheet::as_last` say at which coefficient the group would end.
  VPIPE_DEVICE void choose_end(int first, std::uint64_t likely, BitsQ6 flag_bits) {
    BitsQ6 uncoded = 0;
    for (int i = 0; i < use_.block_slots(); ++i) uncoded += sheet_.uncoded[first + i];
    BitsQ6 before = flag_bits;
    BitsQ6 best = 0;
    int end = 0;
    int count = 0;
    for (; likely != 0; likely >>= 1, ++count) {
      const BitsQ6 own = before + sheet_.as_last[first + count];
      end = own < best ? count + 1 : end;
      best = minimum(best, own);
      before += sheet_.cost[first + count];
    }
    if (end > 0)
      sheet_.last[first + end - 1] = static_cast<std::int16_t>(sheet_.as_last[first + end - 1] & 15);
    for (int i = end; i < count; ++i) sheet_.last[first + i] = -1;
    sheet_.uncoded[first] = minimum(uncoded, kMostBlockCost);
    sheet_.cost[first] = clamp(uncoded + best, 0, kMostBlockCost - 1);
  }

  /// If the parity of the levels does not give the first one's sign, this changes the level that costs least.
  VPIPE_DEVICE void hide_sign(int slot) const {
    std::int16_t* levels = sheet_.levels[slot];
    const int last = sheet_.last[slot];
    int first = 0;
    while (levels[first] == 0) ++first;
    int parity = levels[first] < 0 ? 1 : 0;
    for (int n = first; n <= last; ++n) parity ^= levels[n] & 1;
    if (!hides_sign(first, last) || parity == 0) return;
    const auto step_bits = [](int level) { return level == 0 ? 224 : level == 1 ? 128 : 64; };
    const GroupScan scan = use_.scan(sheet_, slot);
    BitsQ6 least = kNever;
    int place = 0;
    int changed = 0;
#pragma unroll 1
    for (int n = first; n <= last; ++n) {
      const int coefficient = sheet_.values[use_.index(slot, scan.position(n))];
      const int level = absolute(levels[n]);
      const int error = clamp(magnitude(coefficient) - 64 * level, -256, 256);
      const bool may_fall = level > (n == first || n == last ? 1 : 0);
      const BitsQ6 rise = error_cost(error - 64) - error_cost(error) + step_bits(level);
      const BitsQ6 fall =
          may_fall ? error_cost(error + 64) - error_cost(error) - step_bits(level - 1) : kNever;
      if (minimum(rise, fall) >= least) continue;
      least = minimum(rise, fall);
      place = n;
      changed = (coefficient < 0 ? -1 : 1) * (level + (fall < rise ? -1 : 1));
    }
    levels[place] = static_cast<std::int16_t>(changed);
  }

  const BinPrices* prices_;
  Sheet& sheet_;
  SheetUse use_;
  bool exact_;
  int weight_;
  int scale_;
  int shift_;
};

}  // namespace vpipe::gpu::hevc
