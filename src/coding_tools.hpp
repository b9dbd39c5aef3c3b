#pragma once

// What the settings ask of the GPU encoder. Presets, profiles and tunings end here.

#include "vpipe/settings.hpp"

namespace vpipe {

inline constexpr int kMaxListSize = 2;
/// A group is a P picture and the B pictures before it, or an IDR picture alone.
inline constexpr int kMaxGroupSize = 16;
inline constexpr int kMaxFilterReach = 4;
inline constexpr int kMaxSearches = 2;
inline constexpr int kMaxStoredFrames = kMaxRecoveryFrames + 1;

/// How hard the kernels look for a macroblock's mode.
struct Effort {
  bool integer_search = true;  ///< Try all whole samples near the best vector, beside the look-ahead's.
  bool every_mode =
      true;            ///< In B pictures, refine each list alone and both together, not just the likeliest.
  bool chroma = true;  ///< Price a prediction's chroma too.
  int half_pel_steps = 2;
  int quarter_pel_steps = 4;
  int searches = 1;  ///< Each starts from the last one's sweep.
  /// Each is a pass over the red macroblocks and one over the black. With none, as in all B pictures, a sweep
  /// chooses once more in raster order.
  int relax_rounds = 0;
  int later_tries = 31;          ///< How many new predictions a macroblock prices in each of those turns.
  bool sweep_splits = true;      ///< Whether it chooses its partitions again in a sweep.
  bool every_intra_size = true;  ///< Try Intra 8x8 even where the estimate favours 16x16.
  /// Charged for each intra neighbour of an intra macroblock. It keeps the wavefront's chains short.
  int chain_quarters = 0;
  /// With this many before it and as many after it, one does not try Intra 4x4, which is slowest. 0 is no
  /// limit.
  int chain_links = 0;
  // Intra is not tried where the inter cost is under this share of the intra cost, in 256ths: by the block
  // search, or by the look-ahead if there is one.
  int intra_chance = 8;
  int lead_intra_chance = 48;
  // Costs in quarters of a bit, under which something is left out.
  int search_floor = 0;      ///< Of the best known prediction: the search.
  int split_floor = 0;       ///< Of the same: the search for each quadrant.
  int partition_floor = 0;   ///< Of the best whole macroblock: its partitions.
  int stay_floor = 0;        ///< Of a choice that a skip still infers: its later turns.
  int transform_floor = 60;  ///< Of each 4x4 block's error: the price of a residual.

  [[nodiscard]] constexpr bool sweeps() const { return relax_rounds == 0; }
};

/// What a tuning changes. QPs are in 256ths, and so are shares.
struct Tuning {
  // What is added to a CRF so that the quality is x264's at the same number.
  int crf_offset;
  int low_latency_crf_offset;
  int worth_strength;  ///< How far the QP falls for each doubling of a macroblock's worth,
  int aq_strength;     ///< and rises for each of its variance.
  int banding_qps;     ///< Whole QPs by which a smooth, dark macroblock is finer, so that a gradient shows no
                       ///< bands.
  int b_lambda_share;  ///< Lower, a B picture mends more of what it predicts badly.
  int cascade_share;
  int chroma_qp_offset;  ///< In whole QPs. Chroma errors are few but last, as later pictures seldom correct
                         ///< them.
};

enum class RateControl { none, average, capped };

struct CodingTools {
  explicit CodingTools(const Settings& settings);

  /// How many levels of B pictures a group can have, and so how many frames a packet can be late.
  [[nodiscard]] int layers() const;
  /// max_num_ref_frames.
  [[nodiscard]] int stored_frames() const;
  /// How many frames are weighed when a group is chosen.
  [[nodiscard]] int horizon() const;
  /// The most frames that must follow one before it can be coded.
  [[nodiscard]] int delay() const;

  /// Whether decoders are meant to go on when pictures are missing.
  [[nodiscard]] constexpr bool survives_loss() const { return refresh_period > 0 || recovery_frames > 0; }

  [[nodiscard]] RateControl rate_control() const {
    return cap ? RateControl::capped : bitrate != 0 ? RateControl::average : RateControl::none;
  }

  Profile profile;
  int slices;
  std::int64_t bitrate;  ///< 0 for a CRF or a QP.
  std::optional<Cap> cap;
  std::int64_t peak_bitrate;  ///< 0 if none was named.
  int frames_held;            ///< At most.
  int idr_period;             ///< At most.
  int refresh_period;         ///< 0 with no intra refresh.
  int recovery_frames;
  bool cabac;
  bool transform_8x8;
  bool looks;     ///< Whether frames are matched with their references before they are coded.
  bool cascades;  ///< Whether P pictures take turns at a higher QP.
  bool weighted_prediction;
  int bframes;
  int survey_samples;  ///< The macroblocks whose costs place the B pictures.
  int p_references;
  int b_references;  ///< In each list.
  int look_ahead;    ///< How many frames a picture's worth is followed through.
  /// Up to this many frames away, the look-ahead follows the block search with no search of its own.
  int trusted_distance;
  int filter_reach;  ///< The temporal filter's frames on each side.
  Tuning tuning;
  bool varies_qp;
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;  ///< Of the B pictures that none predicts from.
};

}  // namespace vpipe
