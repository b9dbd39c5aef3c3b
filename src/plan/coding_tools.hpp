#pragma once

// What the settings ask of any block codec. The presets and tunings become numbers here, and a codec adds its
// own tools to them.

#include <cstdint>
#include <optional>

#include "src/base/fixed_point.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"

namespace vpipe {

/// The most references in each of a picture's two lists.
inline constexpr int kMaxListSize = 2;
/// A mini-GOP is a P picture and the B pictures before it, or an IDR picture alone. That P or IDR picture is
/// its anchor.
inline constexpr int kMaxMiniGopSize = 16;
inline constexpr int kMaxDpbFrames = kMaxRecoveryFrames + 1;

/// The constants that `Settings::tune` chooses.
struct Tuning {
  // These are added to a CRF, so that the quality is x264's at the same number.
  QpQ8 crf_offset;
  QpQ8 low_latency_crf_offset;
  QpQ8 mb_tree_strength;   ///< How far the QP falls for each doubling of a macroblock's MB-tree weight.
  QpQ8 aq_strength;        ///< How far adaptive quantisation raises it for each doubling of the variance.
  int banding_qps;         ///< The whole QPs by which a smooth, dark macroblock is finer, against banding.
  ShareQ8 b_lambda_share;  ///< With a lower one, a B picture mends more of what it predicts badly.
  ShareQ8 filter_share;    ///< Scales the temporal filter, which takes grain away with the noise.
  ShareQ8 cascade_share;   ///< Scales `kCascade`.
};

enum class RateControl { none, average, vbv };

struct CodingTools {
  explicit CodingTools(const Settings& settings);

  /// How many layers of B pictures a mini-GOP can have, which is also how many frames a packet can be late.
  [[nodiscard]] int layers() const;
  /// How many reference pictures the decoded picture buffer (DPB) must hold.
  [[nodiscard]] int dpb_frames() const;
  /// How many frames B-adapt weighs when it chooses a mini-GOP.
  [[nodiscard]] int horizon() const;
  /// How many of a picture's `macroblocks` B-adapt prices.
  [[nodiscard]] int b_adapt_samples_of(int macroblocks) const;
  /// The most frames that must follow a frame before it can be coded. See `Encoder::delay`.
  [[nodiscard]] int delay() const;
  /// The VBV that a level must allow. With no VBV, it has the average bitrate and no size.
  [[nodiscard]] Cap highest_cap() const;

  /// Whether decoders are meant to go on when pictures are missing.
  [[nodiscard]] constexpr bool survives_loss() const { return refresh_period > 0 || recovery_frames > 0; }
  [[nodiscard]] RateControl rate_control() const {
    return vbv ? RateControl::vbv : bitrate != 0 ? RateControl::average : RateControl::none;
  }

  int slices;
  std::int64_t bitrate;  ///< 0 for a CRF or a fixed QP.
  std::optional<Cap> vbv;
  std::int64_t peak_bitrate;  ///< 0 if none was named.
  int frames_held;            ///< An upper limit.
  int idr_period;             ///< An upper limit, since a scene cut starts a GOP sooner.
  int refresh_period;         ///< 0 with no intra refresh.
  int refresh_frames;         ///< An upper limit on one crossing of intra refresh.
  int recovery_frames;
  bool scene_cuts;
  std::optional<int> most_waiting;  ///< `Settings::look_ahead`.
  /// Whether a picture takes so long that it needs many others beside it to fill the GPU.
  bool has_long_chains;
  bool has_look_ahead;  ///< Whether frames are matched with their references before they are coded.
  bool cascades;        ///< Whether P pictures take turns at a higher QP.
  /// Whether every picture gets a PSNR. If not, none does, and one that nothing predicts from is not
  /// deblocked.
  bool measures_psnr;
  bool weighted_prediction;
  int bframes;
  int b_layers;  ///< An upper limit.
  /// How many macroblocks of a frame are priced to place the B pictures. With 0, their pattern is fixed.
  int b_adapt_samples;
  int b_adapt_stride;  ///< In a small picture, it is one in so many.
  int p_references;
  /// In each list of a leaf. Other B pictures have one, or each would wait for the one before it in its
  /// layer.
  int b_references;
  bool long_term_references;  ///< Whether a long-term reference may take the second place in list 0.
  int look_ahead_frames;      ///< How many later frames MB-tree and rate control take into account.
  int mb_tree_frames;  ///< MB-tree guesses at the later frames that it does not see, up to this many in all.
  /// For a reference up to this many frames away, the look-ahead trusts the block search's vectors.
  int trusted_distance;
  /// A B picture whose references are at most this many frames apart is not matched. It scales the vectors of
  /// the picture that spans them.
  int inferred_span;
  int filter_reach;    ///< How many frames on each side the temporal filter reads.
  bool keeps_texture;  ///< Whether the quantiser spends bits on texture that PSNR would let go.
  Tuning tuning;
  int min_qp;
  int max_qp;
  bool varies_qp;  ///< Whether the macroblocks of one picture may have different QPs.
};

/// Sets `bframes` where the preset's default depends on the picture's size.
Settings with_preset_bframes(const VideoFormat& format, Settings settings);

/// The higher of the format's two frame rates.
Rational busiest_rate(const VideoFormat& format);

}  // namespace vpipe
