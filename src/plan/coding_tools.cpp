#include "src/plan/coding_tools.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "src/image/geometry.hpp"

namespace vpipe {
namespace {

struct PresetRow {
  int p_references;
  int b_references;
  int look_ahead_frames;
  int filter_reach;
  int b_adapt_samples;
  int b_adapt_stride;
  int trusted_distance;
  int inferred_span;
};

// clang-format off
constexpr std::array kPresets{
    PresetRow{1, 1, 24, 2, 128, 4, 1, 0},   // fast
    PresetRow{2, 1, 32, 3, 256, 32, 0, 0},  // medium
    PresetRow{2, 2, 48, 5, 384, 4, 0, 0},   // slow
    PresetRow{1, 1, 16, 0, 32, 4, 2, 4},    // ultrafast
};
// clang-format on

static_assert(std::ranges::all_of(kPresets, [](const PresetRow& row) {
  return std::max(row.p_references, row.b_references) <= kMaxListSize &&
         row.look_ahead_frames <= kMaxLookAhead;
}));
// A window ends with a whole mini-GOP, and `PicturePlan::later_anchors` has a bit for each of its frames.
static_assert(kMaxLookAhead + kMaxMiniGopSize - 1 <= 64);

constexpr Tuning kPsnrTuning{.crf_offset = 256 * 9 - 24,
                             .low_latency_crf_offset = 256 / 2,
                             .mb_tree_strength = 256 * 45 / 16,
                             .aq_strength = 0,
                             .banding_qps = 0,
                             .b_lambda_share = 256,
                             .filter_share = 256,
                             .cascade_share = 256};

constexpr Tuning kSsimTuning{.crf_offset = 256 * 9 - 24,
                             .low_latency_crf_offset = 256 / 2,
                             .mb_tree_strength = 256 * 45 / 16,
                             .aq_strength = 256 * 17 / 16,
                             .banding_qps = 0,
                             .b_lambda_share = 256,
                             .filter_share = 256,
                             .cascade_share = 256};

/// PSNR and SSIM forgive errors that pass quickly, but the eye sees blocks on a moving edge and quality that
/// pulses. This tuning therefore has a weaker MB-tree and spends more on B pictures.
constexpr Tuning kVisualTuning{.crf_offset = 256 * 8 + 64,
                               .low_latency_crf_offset = 256,
                               .mb_tree_strength = 256 * 41 / 16,
                               .aq_strength = 256 + 44,
                               .banding_qps = 4,
                               .b_lambda_share = 200,
                               .filter_share = 160,
                               .cascade_share = 170};

/// A narrow dead zone keeps much of the faint texture for which adaptive quantisation would lower the QP.
constexpr QpQ8 kTextureAqStrength = 192;

/// Seven B pictures make three layers, whose references fit the four frames that level 4's DPB holds at
/// 1080p.
constexpr int kDefaultBFrames = 7;

/// A fourth layer saves about 1.5% of the bits, but needs a fifth frame in the DPB. The lowest level for a
/// picture of up to this many macroblocks has room for that, as level 3.2 does for 1344x768.
constexpr int kMostMacroblocksForFourLayers = 4096;

/// To guess further than this makes MB-tree no better.
constexpr int kMostGuessedFrames = 32;

/// The picture order count (POC) rises by up to 2 a frame until the next IDR picture, and must fit 32 signed
/// bits.
constexpr int kLongestIdrPeriod = 1'000'000'000;

}  // namespace

CodingTools::CodingTools(const Settings& settings)
    : slices(settings.slices),
      bitrate(settings.bitrate.value_or(0)),
      vbv(cap_of(settings)),
      peak_bitrate(settings.peak_bitrate.value_or(0)),
      frames_held(settings.frames_held.value_or(kMaxFramesHeld)),
      idr_period(settings.intra_refresh ? kLongestIdrPeriod : std::min(settings.gop, kLongestIdrPeriod)),
      refresh_period(settings.intra_refresh ? settings.gop : 0),
      refresh_frames(settings.refresh_frames.value_or(settings.gop)),
      recovery_frames(settings.recovery_frames),
      scene_cuts(settings.scene_cuts && !settings.intra_refresh),
      most_waiting(settings.look_ahead),
      b_layers(settings.b_layers),
      min_qp(settings.min_qp),
      max_qp(settings.max_qp) {
  const bool is_hevc = settings.codec == Standard::hevc;
  // The quickest look-ahead would save HEVC little of its time, and cost it many bits.
  const Preset row = is_hevc && settings.preset == Preset::ultrafast ? Preset::fast : settings.preset;
  const PresetRow& preset = kPresets.at(static_cast<std::size_t>(row));
  const bool baseline = settings.profile == Profile::baseline;
  has_long_chains = is_hevc;
  has_look_ahead = !settings.low_latency;
  measures_psnr = settings.statistics || settings.reconstruction || settings.low_latency;
  const bool fixes_qp = settings.qp || settings.lossless;
  cascades = !has_look_ahead && !fixes_qp;
  weighted_prediction = !baseline && !settings.lossless && has_look_ahead;
  bframes = baseline || !has_look_ahead
                ? 0
                : std::min(settings.bframes.value_or(kDefaultBFrames), kMaxMiniGopSize - 1);
  if (settings.gop <= 2) bframes = 0;
  b_adapt_samples = bframes > 0 && settings.b_adapt ? preset.b_adapt_samples : 0;
  b_adapt_stride = preset.b_adapt_stride;
  p_references = std::min(preset.p_references, settings.references.value_or(kMaxListSize));
  // Beside B pictures, lossy HEVC gains next to nothing by a second reference.
  if (is_hevc && bframes > 0 && settings.preset != Preset::slow && !settings.lossless) p_references = 1;
  b_references = std::min(is_hevc ? 1 : preset.b_references, settings.references.value_or(kMaxListSize));
  long_term_references = settings.long_term_references && !has_look_ahead && settings.references != 1 &&
                         !survives_loss() && idr_period > 2;
  mb_tree_frames = most_waiting > 0 && !fixes_qp ? std::min(preset.look_ahead_frames, kMostGuessedFrames) : 0;
  look_ahead_frames = has_look_ahead && !fixes_qp ? most_waiting.value_or(preset.look_ahead_frames) : 0;
  filter_reach = has_look_ahead && !settings.lossless ? preset.filter_reach : 0;
  tuning = settings.tune == Tune::psnr   ? kPsnrTuning
           : settings.tune == Tune::ssim ? kSsimTuning
                                         : kVisualTuning;
  keeps_texture = !is_hevc && settings.tune == Tune::visual && look_ahead_frames > 0;
  if (keeps_texture) tuning.aq_strength = kTextureAqStrength;
  if (fixes_qp) tuning.aq_strength = 0;
  varies_qp =
      !fixes_qp || refresh_period > 0 || rate_control() != RateControl::none || min_qp > 0 || max_qp < kMaxQp;
  trusted_distance = preset.trusted_distance;
  inferred_span = preset.inferred_span;
}

/// Every level of HEVC has room for four layers. Rate control and a bounded look-ahead keep the short
/// mini-GOPs, by which they react sooner.
Settings with_preset_bframes(const VideoFormat& format, Settings settings) {
  const CodingTools tools(settings);
  const bool is_small = Geometry(format.width, format.height).macroblocks() <= kMostMacroblocksForFourLayers;
  const bool wants = settings.codec == Standard::hevc || settings.preset == Preset::slow ||
                     (settings.preset == Preset::medium && is_small);
  const bool is_free = !settings.bframes && !settings.level && !settings.look_ahead && !settings.qp &&
                       settings.b_layers == kMaxBLayers && tools.rate_control() == RateControl::none;
  if (wants && is_free && tools.b_adapt_samples > 0 && settings.gop >= 2 * kMaxMiniGopSize)
    settings.bframes = kMaxMiniGopSize - 1;
  return settings;
}

Rational busiest_rate(const VideoFormat& format) {
  const auto [usual, mean] = std::pair(format.usual_rate, format.frame_rate);
  return std::int64_t{usual.num} * mean.den > std::int64_t{mean.num} * usual.den ? usual : mean;
}

int CodingTools::layers() const {
  return std::min(static_cast<int>(std::bit_width(static_cast<unsigned>(bframes))), b_layers);
}

int CodingTools::dpb_frames() const {
  return std::max({layers() + 1, p_references, long_term_references ? 2 : 1, recovery_frames + 1});
}

/// The VBV keeps its proportion to the bitrate as that rises to the peak.
Cap CodingTools::highest_cap() const {
  const Cap cap = vbv.value_or(Cap{bitrate, 0});
  const std::int64_t now = std::max<std::int64_t>(bitrate != 0 ? bitrate : cap.maxrate, 1);
  const std::int64_t peak = std::max(peak_bitrate, now);
  return {(cap.maxrate * peak + now - 1) / now, (cap.bufsize * peak + now - 1) / now};
}

/// MB-tree sees only the frames that have been planned, so it gets most of a short look-ahead.
int CodingTools::horizon() const {
  return bframes + 1 + std::min(std::max(filter_reach, bframes), most_waiting.value_or(kMaxLookAhead) / 3);
}

int CodingTools::b_adapt_samples_of(int macroblocks) const {
  constexpr int kFewest = 64;
  return std::min({b_adapt_samples, divide_up(macroblocks, 4),
                   std::max(divide_up(macroblocks, b_adapt_stride), kFewest)});
}

/// MB-tree stops at an IDR picture, but rate control does not.
int CodingTools::delay() const {
  int window = look_ahead_frames + bframes;
  if (rate_control() == RateControl::none) window = std::min(window, idr_period);
  const int wanted = window + horizon() - 1;
  return most_waiting ? std::min(wanted, bframes + *most_waiting) : wanted;
}

}  // namespace vpipe
