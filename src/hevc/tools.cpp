#include "src/hevc/tools.hpp"

#include <algorithm>
#include <array>

namespace vpipe::hevc {

namespace {

struct PresetEffort {
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;
};

/// Every later picture waits for an anchor, so its CTUs choose their motion all at once, and its
/// intra blocks have walls. A B picture takes its merge candidates more often, and has few intra blocks.
constexpr PresetEffort for_each_kind(Effort b) {
  Effort p = b;
  p.area_columns = p.area_rows = 1;
  b.log2_wall_distance = std::max(b.log2_wall_distance, 10);
  b.large_intra_candidates = 1;
  Effort leaf = b;
  leaf.sao = false;
  return {p, b, leaf};
}

constexpr PresetEffort slow_effort() {
  PresetEffort slow = for_each_kind({.search_rounds = 3,
                                     .search_turns = 4,
                                     .exact_filter = true,
                                     .search_floor = 8,
                                     .small_search_floor = 48,
                                     .area_columns = 10,
                                     .area_rows = 6,
                                     .least_unit_bits = 48,
                                     .least_halves_bits = 160,
                                     .intra_chance = 48,
                                     .intra_floor = 16,
                                     .intra_4x4_floor = 96,
                                     .intra_candidates = 8,
                                     .wall_bits = 0,
                                     .replans_keys = true});
  slow.p_effort.area_columns = slow.p_effort.area_rows = 2;
  slow.b_effort.large_intra_candidates = slow.leaf_effort.large_intra_candidates = 4;
  return slow;
}

constexpr Effort kFastEffort{.search_starts = 2,
                             .chroma = false,
                             .search_floor = 24,
                             .area_columns = 2,
                             .area_rows = 2,
                             .halves = false,
                             .least_unit_bits = 140,
                             .least_log2_transform = 3,
                             .intra_floor = 40,
                             .intra_4x4_floor = 600,
                             .intra_block_bits = 8,
                             .large_intra_candidates = 1,
                             .log2_wall_distance = 7,
                             .wall_bits = 96};

constexpr PresetEffort ultrafast_effort() {
  Effort effort = kFastEffort;
  effort.search_floor = 36;
  effort.small_search_floor = 200;
  effort.transform_depth = 1;
  effort.intra_floor = 48;
  effort.intra_4x4_floor = 4000;
  effort.intra_block_bits = 12;
  effort.intra_candidates = 2;
  PresetEffort ultrafast = for_each_kind(effort);
  ultrafast.b_effort.sao = false;
  return ultrafast;
}

/// Nothing waits for a leaf, so it has time for larger areas.
constexpr PresetEffort fast_effort() {
  PresetEffort fast = for_each_kind(kFastEffort);
  fast.leaf_effort.area_columns = 4;
  fast.leaf_effort.area_rows = 3;
  return fast;
}

constexpr PresetEffort medium_effort() {
  PresetEffort medium = for_each_kind({});
  medium.p_effort.exact_filter = true;
  return medium;
}

constexpr std::array kPresetEfforts{fast_effort(), medium_effort(), slow_effort(), ultrafast_effort()};

/// Without a transform, small intra blocks pay nearly everywhere, and the analysis cannot tell where.
void make_lossless(Effort& effort) {
  effort.search_turns = std::max(effort.search_turns, 3);
  effort.least_log2_transform = kLog2MinTu;
  effort.intra_chance = effort.intra_4x4_floor = effort.wall_bits = 0;
  effort.intra_block_bits = 4;
  effort.intra_candidates = 8;
  effort.replans_keys = effort.sao = false;
  effort.large_intra_candidates = 1;
}

/// PSNR gives chroma a quarter of the weight, and chroma that is coded finely is inherited for long.
constexpr int chroma_qp_offset_of(Tune tune) {
  return tune == Tune::psnr ? -4 : tune == Tune::visual ? -2 : 0;
}

}  // namespace

/// The eye misses fine texture before PSNR does, so the visual tuning keeps more levels and deblocks less.
Tools::Tools(const Settings& settings)
    : CodingTools(settings),
      level(settings.level),
      vui(settings.vui),
      lossless(settings.lossless),
      chroma_qp_offset(chroma_qp_offset_of(settings.tune)),
      lambda(settings.tune == Tune::visual ? 21 : 24),
      deblocking_offset(settings.tune == Tune::visual ? -1 : 0) {
  const PresetEffort& preset = kPresetEfforts.at(static_cast<std::size_t>(settings.preset));
  p_effort = preset.p_effort;
  b_effort = preset.b_effort;
  leaf_effort = preset.leaf_effort;
  if (!lossless) return;
  for (Effort* effort : {&p_effort, &b_effort, &leaf_effort}) make_lossless(*effort);
}

}  // namespace vpipe::hevc
