#include "src/h264/tools.hpp"

#include <algorithm>
#include <array>

namespace vpipe::h264 {
namespace {

struct PresetEffort {
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;
};

constexpr PresetEffort fast_effort() {
  const Effort p{.integer_search = false,
                 .chroma = false,
                 .half_pel_steps = 0,
                 .relax_rounds = 5,
                 .every_intra_size = false,
                 .chain_bits_q2 = 4,
                 .intra_chance = 48,
                 .look_ahead_intra_chance = 96,
                 .search_floor = 128,
                 .split_floor = 400,
                 .partition_floor = 128,
                 .stay_floor = 256,
                 .transform_floor = 80};
  const Effort b{.quick = true,
                 .chroma = false,
                 .half_pel_steps = 0,
                 .quarter_pel_steps = 2,
                 .every_intra_size = false,
                 .chain_bits_q2 = 4,
                 .look_ahead_intra_chance = 160,
                 .search_floor = 128,
                 .split_floor = 300,
                 .transform_floor = 80,
                 .least_luma_error = 700,
                 .least_chroma_error = 256,
                 .every_transform = false};
  Effort leaf = b;
  leaf.quarter_pel_steps = 0;
  return {p, b, leaf};
}

constexpr PresetEffort ultrafast_effort() {
  auto [p, b, leaf] = fast_effort();
  p.relax_rounds = 2;
  p.quarter_pel_steps = 2;
  p.search_floor = 400;
  p.split_floor = 1200;
  p.partition_floor = p.stay_floor = 400;
  p.look_ahead_intra_chance = 160;
  b.half_pel_steps = 2;
  p.intra_4x4 = b.intra_4x4 = false;
  b.search_floor = 400;
  b.split_floor = 4000;
  b.least_luma_error = 1200;
  b.look_ahead_intra_chance = 208;
  return {p, b, b};
}

constexpr PresetEffort medium_effort() {
  const Effort p{.relax_rounds = 5,
                 .chain_bits_q2 = 4,
                 .look_ahead_intra_chance = 96,
                 .search_floor = 64,
                 .split_floor = 300,
                 .transform_floor = 80};
  const Effort b{.integer_search = false,
                 .every_mode = false,
                 .later_tries = 6,
                 .chain_bits_q2 = 4,
                 .look_ahead_intra_chance = 160,
                 .search_floor = 96,
                 .split_floor = 400,
                 .stay_floor = 256,
                 .transform_floor = 80,
                 .least_luma_error = 600,
                 .least_chroma_error = 192};
  return {p, b, b};
}

constexpr PresetEffort slow_effort() {
  const Effort p{
      .searches = 2, .later_tries = 8, .intra_in_order = true, .search_floor = 32, .split_floor = 80};
  const Effort b{.searches = 2,
                 .later_tries = 8,
                 .intra_in_order = true,
                 .look_ahead_intra_chance = 96,
                 .search_floor = 64,
                 .split_floor = 112};
  return {p, b, b};
}

constexpr std::array kPresetEfforts{fast_effort(), medium_effort(), slow_effort(), ultrafast_effort()};

}  // namespace

Tools::Tools(const Settings& settings)
    : CodingTools(settings),
      profile(settings.profile),
      cabac(profile != Profile::baseline),
      transform_8x8(profile == Profile::high),
      chroma_qp_offset(settings.tune == Tune::ssim ? 0 : -2) {
  const PresetEffort& preset = kPresetEfforts.at(static_cast<std::size_t>(settings.preset));
  p_effort = preset.p_effort;
  b_effort = preset.b_effort;
  leaf_effort = preset.leaf_effort;
  if (has_look_ahead) return;

  // With no vectors from the look-ahead, the search has to find them.
  const bool is_quick = settings.preset == Preset::fast || settings.preset == Preset::ultrafast;
  p_effort.searches = 1;
  p_effort.later_tries = Effort().later_tries;
  p_effort.integer_search = true;
  p_effort.half_pel_steps = is_quick ? 1 : 2;
  p_effort.relax_rounds = is_quick ? 3 : 4;
  p_effort.chain_bits_q2 = 4;
  p_effort.stay_floor = 0;
  if (!is_quick) return;
  p_effort.stay_floor = p_effort.search_floor = p_effort.partition_floor = 256;
}

}  // namespace vpipe::h264
