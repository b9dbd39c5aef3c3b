#include "src/h264/tools.hpp"

#include <algorithm>
#include <array>

namespace vpipe::h264 {
namespace {

struct PresetEffort {
  Effort p_effort;
  Effort b_effort;
  bool refines_leaves;
};

constexpr PresetEffort kFast{.p_effort = {.integer_search = false,
                                          .chroma = false,
                                          .half_pel_steps = 0,
                                          .relax_rounds = 5,
                                          .every_intra_size = false,
                                          .chain_bits_q2 = 48,
                                          .chain_links = 1,
                                          .intra_chance = 48,
                                          .look_ahead_intra_chance = 96,
                                          .search_floor = 128,
                                          .split_floor = 400,
                                          .partition_floor = 128,
                                          .stay_floor = 256,
                                          .transform_floor = 80},
                             .b_effort = {.quick = true,
                                          .integer_search = false,
                                          .every_mode = false,
                                          .chroma = false,
                                          .half_pel_steps = 0,
                                          .quarter_pel_steps = 2,
                                          .later_tries = 2,
                                          .sweep_splits = false,
                                          .every_intra_size = false,
                                          .chain_bits_q2 = 48,
                                          .look_ahead_intra_chance = 160,
                                          .search_floor = 128,
                                          .split_floor = 600,
                                          .partition_floor = 200,
                                          .stay_floor = 256,
                                          .transform_floor = 80},
                             .refines_leaves = false};

constexpr PresetEffort kMedium{.p_effort = {.relax_rounds = 5,
                                            .chain_bits_q2 = 8,
                                            .chain_links = 2,
                                            .look_ahead_intra_chance = 96,
                                            .search_floor = 64,
                                            .split_floor = 300,
                                            .transform_floor = 80},
                               .b_effort = {.integer_search = false,
                                            .later_tries = 6,
                                            .chain_bits_q2 = 8,
                                            .look_ahead_intra_chance = 160,
                                            .search_floor = 96,
                                            .split_floor = 400,
                                            .stay_floor = 256,
                                            .transform_floor = 80},
                               .refines_leaves = true};

constexpr PresetEffort kSlow{.p_effort = {.searches = 2,
                                          .later_tries = 8,
                                          .intra_in_order = true,
                                          .search_floor = 32,
                                          .split_floor = 80},
                             .b_effort = {.searches = 2,
                                          .later_tries = 8,
                                          .intra_in_order = true,
                                          .look_ahead_intra_chance = 96,
                                          .search_floor = 64,
                                          .split_floor = 112},
                             .refines_leaves = true};

constexpr std::array kPresetEfforts{kFast, kMedium, kSlow, kFast};

}  // namespace

Tools::Tools(const Settings& settings)
    : CodingTools(settings),
      profile(settings.profile),
      cabac(profile != Profile::baseline),
      transform_8x8(profile == Profile::high),
      chroma_qp_offset(settings.tune == Tune::ssim ? 0 : -2) {
  const PresetEffort& preset = kPresetEfforts.at(static_cast<std::size_t>(settings.preset));
  p_effort = preset.p_effort;
  b_effort = leaf_effort = preset.b_effort;
  if (!preset.refines_leaves) leaf_effort.quarter_pel_steps = 0;
  if (has_look_ahead) return;

  // With no vectors from the look-ahead, the search has to find them.
  p_effort.searches = 1;
  p_effort.integer_search = true;
  p_effort.half_pel_steps = settings.preset == Preset::fast ? 1 : 2;
  p_effort.relax_rounds = settings.preset == Preset::fast ? 3 : 4;
  p_effort.chain_bits_q2 = std::max(p_effort.chain_bits_q2, 24);
  p_effort.chain_links = p_effort.stay_floor = 0;
  p_effort.later_tries = Effort().later_tries;
}

}  // namespace vpipe::h264
