#include "src/h264/tools.hpp"

#include <algorithm>
#include <array>

namespace vpipe::h264 {
namespace {

struct PresetEffort {
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;
  Effort low_latency_effort;
};

/// With no vectors from the look-ahead, the search has to find them.
constexpr Effort without_look_ahead(Effort effort, int half_pel_steps, int relax_rounds) {
  effort.integer_search = true;
  effort.half_pel_steps = half_pel_steps;
  effort.searches = 1;
  effort.trials = effort.polishes = 0;
  effort.trellis = effort.intra_trellis = false;
  effort.successor_vector_share = Effort().successor_vector_share;
  effort.successor_skip_share = Effort().successor_skip_share;
  effort.diagonal_steps = false;
  effort.quarter_pel_steps = std::min(effort.quarter_pel_steps, Effort().quarter_pel_steps);
  effort.relax_rounds = relax_rounds;
  effort.later_tries = Effort().later_tries;
  effort.chain_bits_q2 = std::max(effort.chain_bits_q2, 4);
  return effort;
}

constexpr PresetEffort slow_effort() {
  const Effort p{.quarter_pel_steps = 12,
                 .diagonal_steps = true,
                 .polishes = 1,
                 .searches = 3,
                 .trials = 12,
                 .later_tries = 16,
                 .successor_vector_share = 112,
                 .successor_skip_share = 28,
                 .search_floor = 32,
                 .split_floor = 80,
                 .trellis = true,
                 .intra_trellis = true};
  Effort b = p;
  b.trellis = b.intra_trellis = false;
  b.look_ahead_intra_chance = 96;
  b.search_floor = 96;
  b.split_floor = 200;
  Effort leaf = b;
  leaf.polishes = leaf.trials = 0;
  leaf.searches = 2;
  return {p, b, leaf, without_look_ahead(p, 2, 4)};
}

constexpr PresetEffort medium_effort() {
  const Effort p{.quarter_pel_steps = 8,
                 .diagonal_steps = true,
                 .relax_rounds = 4,
                 .later_tries = 4,
                 .chain_bits_q2 = 4,
                 .look_ahead_intra_chance = 96,
                 .search_floor = 96,
                 .split_floor = 400,
                 .transform_floor = 80};
  const Effort b{.integer_search = false,
                 .every_mode = false,
                 .half_pel_steps = 0,
                 .quarter_pel_steps = 3,
                 .later_tries = 4,
                 .successor_vector_share = 0,
                 .chain_bits_q2 = 4,
                 .look_ahead_intra_chance = 160,
                 .search_floor = 144,
                 .split_floor = 500,
                 .stay_floor = 256,
                 .transform_floor = 80,
                 .least_luma_error = 600,
                 .least_chroma_error = 192};
  Effort leaf = b;
  leaf.quick = true;
  leaf.search_floor = 96;
  leaf.quarter_pel_steps = 4;
  leaf.split_floor = leaf.quadrant_floor = 300;
  return {p, b, leaf, without_look_ahead(p, 2, 4)};
}

constexpr PresetEffort fast_effort() {
  const Effort p{.integer_search = false,
                 .chroma = false,
                 .half_pel_steps = 0,
                 .relax_rounds = 3,
                 .every_intra_size = false,
                 .chain_bits_q2 = 16,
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
                 .chain_bits_q2 = 8,
                 .look_ahead_intra_chance = 160,
                 .search_floor = 128,
                 .split_floor = 300,
                 .quadrant_floor = 400,
                 .transform_floor = 80,
                 .least_luma_error = 700,
                 .least_chroma_error = 256,
                 .every_transform = false};
  Effort leaf = b;
  leaf.quarter_pel_steps = 0;
  leaf.split_floor = leaf.quadrant_floor = 600;
  Effort low_latency = without_look_ahead(p, 0, 2);
  low_latency.quarter_pel_steps = 3;
  low_latency.later_tries = 2;
  low_latency.chain_bits_q2 = 4;
  low_latency.search_floor = low_latency.partition_floor = 256;
  return {p, b, leaf, low_latency};
}

constexpr PresetEffort ultrafast_effort() {
  Effort p = fast_effort().p_effort;
  p.quarter_pel_steps = 2;
  p.relax_rounds = 2;
  p.intra_4x4 = false;
  p.chain_bits_q2 = 48;
  p.intra_chance = 128;
  p.look_ahead_intra_chance = 160;
  p.search_floor = p.partition_floor = p.stay_floor = 400;
  p.split_floor = 1200;
  Effort b = fast_effort().b_effort;
  b.half_pel_steps = 2;  // Most of its vectors are inferred, and so further off.
  b.intra_4x4 = false;
  b.chain_bits_q2 = 24;
  b.look_ahead_intra_chance = 208;
  b.search_floor = 400;
  b.split_floor = 4000;
  b.quadrant_floor = 0;
  b.least_luma_error = 1200;
  return {p, b, b, without_look_ahead(p, 1, 1)};
}

/// The eye misses grain, grass and cloth long before PSNR does. So this tuning takes a coarser step with a
/// narrower dead zone, and deblocks less.
constexpr Fidelity kVisualFidelity{
    .inter_lambda = 23, .intra_lambda = 10, .keeps_texture = true, .deblocking_offset = -2};

constexpr std::array kPresetEfforts{fast_effort(), medium_effort(), slow_effort(), ultrafast_effort()};

}  // namespace

Tools::Tools(const Settings& settings)
    : CodingTools(settings),
      profile(settings.profile),
      level(settings.level),
      vui(settings.vui),
      idr_pic_id(settings.idr_pic_id),
      cabac(profile != Profile::baseline),
      transform_8x8(profile == Profile::high),
      chroma_qp_offset(settings.tune == Tune::ssim ? 0 : -2) {
  const PresetEffort& preset = kPresetEfforts.at(static_cast<std::size_t>(settings.preset));
  p_effort = has_look_ahead ? preset.p_effort : preset.low_latency_effort;
  b_effort = preset.b_effort;
  leaf_effort = preset.leaf_effort;
  for (Effort* effort : {&p_effort, &b_effort, &leaf_effort})
    effort->trials = transform_8x8 ? effort->trials : 0;
  if (!cabac) p_effort.trellis = p_effort.intra_trellis = false;
  if (keeps_texture) fidelity = kVisualFidelity;
}

}  // namespace vpipe::h264
