#include "src/coding_tools.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace vpipe {
namespace {

struct PresetRow {
  int p_references;
  int b_references;
  int look_ahead;
  int filter_reach;
  int survey_samples;
  int trusted_distance;
  Effort p_effort;
  Effort b_effort;
  bool refines_leaves;
};

constexpr PresetRow kFast{.p_references = 1,
                          .b_references = 1,
                          .look_ahead = 24,
                          .filter_reach = 2,
                          .survey_samples = 128,
                          .trusted_distance = 1,
                          .p_effort = {.integer_search = false,
                                       .chroma = false,
                                       .half_pel_steps = 0,
                                       .relax_rounds = 5,
                                       .every_intra_size = false,
                                       .chain_quarters = 48,
                                       .chain_links = 1,
                                       .intra_chance = 48,
                                       .lead_intra_chance = 96,
                                       .search_floor = 128,
                                       .split_floor = 400,
                                       .partition_floor = 128,
                                       .stay_floor = 256,
                                       .transform_floor = 80},
                          .b_effort = {.integer_search = false,
                                       .every_mode = false,
                                       .chroma = false,
                                       .half_pel_steps = 0,
                                       .quarter_pel_steps = 2,
                                       .later_tries = 2,
                                       .sweep_splits = false,
                                       .every_intra_size = false,
                                       .chain_quarters = 48,
                                       .lead_intra_chance = 160,
                                       .search_floor = 128,
                                       .split_floor = 600,
                                       .partition_floor = 200,
                                       .stay_floor = 256,
                                       .transform_floor = 80},
                          .refines_leaves = false};

constexpr PresetRow kMedium{.p_references = 2,
                            .b_references = 1,
                            .look_ahead = 40,
                            .filter_reach = 3,
                            .survey_samples = 256,
                            .trusted_distance = 0,
                            .p_effort = {.relax_rounds = 5,
                                         .chain_quarters = 8,
                                         .chain_links = 2,
                                         .lead_intra_chance = 96,
                                         .search_floor = 64,
                                         .split_floor = 300,
                                         .transform_floor = 80},
                            .b_effort = {.integer_search = false,
                                         .later_tries = 6,
                                         .chain_quarters = 8,
                                         .lead_intra_chance = 160,
                                         .search_floor = 96,
                                         .split_floor = 400,
                                         .stay_floor = 256,
                                         .transform_floor = 80},
                            .refines_leaves = true};

constexpr PresetRow kSlow{
    .p_references = 2,
    .b_references = 2,
    .look_ahead = 48,
    .filter_reach = 4,
    .survey_samples = 512,
    .trusted_distance = 0,
    .p_effort = {.searches = 2, .later_tries = 8, .search_floor = 32, .split_floor = 80},
    .b_effort =
        {.searches = 2, .later_tries = 8, .lead_intra_chance = 96, .search_floor = 64, .split_floor = 112},
    .refines_leaves = true};

constexpr std::array kPresets{kFast, kMedium, kSlow};

constexpr Tuning kPsnrTuning{.crf_offset = 2050,
                             .low_latency_crf_offset = 128,
                             .worth_strength = 688,
                             .aq_strength = 0,
                             .banding_qps = 0,
                             .b_lambda_share = 256,
                             .cascade_share = 256,
                             .chroma_qp_offset = -2};

constexpr Tuning kSsimTuning{.crf_offset = 2050,
                             .low_latency_crf_offset = 128,
                             .worth_strength = 688,
                             .aq_strength = 272,
                             .banding_qps = 0,
                             .b_lambda_share = 256,
                             .cascade_share = 256,
                             .chroma_qp_offset = 0};

/// The metrics forgive what passes quickly. The eye sees blocks on a moving edge, and quality that pulses.
constexpr Tuning kVisualTuning{.crf_offset = 1690,
                               .low_latency_crf_offset = 256,
                               .worth_strength = 576,
                               .aq_strength = 300,
                               .banding_qps = 4,
                               .b_lambda_share = 144,
                               .cascade_share = 170,
                               .chroma_qp_offset = -2};

/// Three layers: with their references, they fit the four frames that level 4 stores at 1080p.
constexpr int kDefaultBFrames = 7;

/// 8.2.1: the order count, which rises by 2 a frame until the next IDR picture, must fit 32 signed bits.
constexpr int kLongestIdrPeriod = 1'000'000'000;

}  // namespace

CodingTools::CodingTools(const Settings& settings)
    : profile(settings.profile),
      slices(settings.slices),
      bitrate(settings.bitrate.value_or(0)),
      cap(cap_of(settings)),
      peak_bitrate(settings.peak_bitrate.value_or(0)),
      frames_held(settings.frames_held.value_or(kMaxFramesHeld)),
      idr_period(settings.intra_refresh ? kLongestIdrPeriod : std::min(settings.gop, kLongestIdrPeriod)),
      refresh_period(settings.intra_refresh ? settings.gop : 0),
      recovery_frames(settings.recovery_frames) {
  const PresetRow& preset = kPresets.at(static_cast<std::size_t>(settings.preset));
  const bool baseline = profile == Profile::baseline;
  looks = !settings.low_latency;
  cascades = !looks && !settings.qp;
  cabac = !baseline;
  transform_8x8 = profile == Profile::high;
  weighted_prediction = !baseline && looks;
  bframes = baseline || !looks ? 0 : std::min(settings.bframes.value_or(kDefaultBFrames), kMaxGroupSize - 1);
  if (settings.gop == 1) bframes = 0;
  survey_samples = bframes > 0 ? preset.survey_samples : 0;
  p_references = preset.p_references;
  b_references = preset.b_references;
  look_ahead = looks && !settings.qp ? preset.look_ahead : 0;
  filter_reach = looks ? preset.filter_reach : 0;
  tuning = settings.tune == Tune::psnr   ? kPsnrTuning
           : settings.tune == Tune::ssim ? kSsimTuning
                                         : kVisualTuning;
  if (settings.qp) tuning.aq_strength = 0;
  varies_qp =
      look_ahead > 0 || tuning.aq_strength > 0 || refresh_period > 0 || rate_control() != RateControl::none;
  p_effort = preset.p_effort;
  b_effort = leaf_effort = preset.b_effort;
  if (!preset.refines_leaves) leaf_effort.quarter_pel_steps = 0;
  trusted_distance = preset.trusted_distance;
  if (!looks) {  // With no vectors from the look-ahead, the search has to find them.
    p_effort.searches = 1;
    p_effort.integer_search = true;
    p_effort.half_pel_steps = settings.preset == Preset::fast ? 1 : 2;
    p_effort.relax_rounds = settings.preset == Preset::fast ? 3 : 4;
    p_effort.chain_quarters = std::max(p_effort.chain_quarters, 24);
    p_effort.chain_links = p_effort.stay_floor = 0;
    p_effort.later_tries = Effort().later_tries;
  }
}

int CodingTools::layers() const {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(bframes)));
}

int CodingTools::stored_frames() const {
  return std::max({layers() + 1, p_references, recovery_frames + 1});
}

int CodingTools::horizon() const {
  return bframes + 1 + std::max(filter_reach, bframes);
}

int CodingTools::delay() const {
  return look_ahead + bframes + horizon() - 1;
}

}  // namespace vpipe
