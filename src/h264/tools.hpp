#pragma once

#include "src/base/fixed_point.hpp"
#include "src/plan/coding_tools.hpp"

namespace vpipe::h264 {

inline constexpr int kMaxSearches = 3;

/// How hard the kernels look for a macroblock's mode.
struct Effort {
  /// Whether a B picture takes `propose_motion` and `choose_proposals`, which keep no table of candidates.
  /// They search only the nearest references.
  bool quick = false;
  bool integer_search = true;  ///< Whether to try all whole samples near the best vector.
  /// Whether a B picture refines each list alone and both together, or only the likeliest of the three.
  bool every_mode = true;
  bool chroma = true;  ///< Whether a prediction's RD cost includes its chroma.
  int half_pel_steps = 2;
  int quarter_pel_steps = 4;
  bool diagonal_steps = false;  ///< Whether the quarter-sample steps also go along the diagonals.
  /// A search's steps go by squared error. It ends by pricing the vectors round its best in full, so many
  /// times.
  int polishes = 0;
  int searches = 1;  ///< Each search after the first goes on from the last one's candidates and sweep.
  /// A round of relaxation is one pass over each colour of the chessboard. With no rounds, as in all B
  /// pictures, a sweep chooses once more in raster order.
  int relax_rounds = 0;
  /// The last sweep compares so many of the best candidates, and those that are new to it, after quantising.
  int trials = 0;
  int later_tries = 31;  ///< The most new predictions that a macroblock prices in a round or a sweep.
  // A vector is charged these shares of what it costs the macroblocks that predict from it: of the bits of
  // their vectors, and of what they gain by a skip. They can adapt, most of all in a sweep, where they choose
  // later.
  ShareQ8 successor_vector_share = 176;
  ShareQ8 successor_skip_share = 176;
  bool every_intra_size = true;  ///< Whether to try Intra 8x8 where the estimate favours 16x16.
  bool intra_4x4 = true;         ///< Whether to try Intra 4x4 where Intra 8x8 is allowed.
  /// An intra macroblock is charged this for each intra neighbour, which keeps the wavefront's chains short.
  BitsQ2 chain_bits_q2 = 0;
  // Intra is not tried where the inter cost is under this share of the intra cost. The costs are the block
  // search's, or the look-ahead's if there is one.
  ShareQ8 intra_chance = 8;
  ShareQ8 look_ahead_intra_chance = 48;
  // Work is left out where an RD cost is under the price of this many bits. Higher floors are faster.
  BitsQ2 search_floor = 0;  ///< Under this, the best known prediction gets no search.
  BitsQ2 split_floor = 0;   ///< Under this, its quadrants get no searches of their own.
  /// Under this, the quick stages offer two halves at most. With 0, they never offer quadrants.
  BitsQ2 quadrant_floor = 0;
  BitsQ2 partition_floor = 0;   ///< Under this, the best 16x16 prediction is not partitioned.
  BitsQ2 stay_floor = 0;        ///< Under this, a choice that a skip still infers is not made again.
  BitsQ2 transform_floor = 60;  ///< If every 4x4 block's error is under this, no residual is priced.
  /// No luma residual is tried unless some 8x8 block's squared error reaches this share of the step squared.
  /// Higher shares are faster, but miss levels that would have paid.
  ShareQ8 least_luma_error = 400;
  ShareQ8 least_chroma_error = 128;
  /// Whether an inter macroblock tries both transforms. If not, luma tries 4x4 only beside a chroma residual.
  bool every_transform = true;
  /// Whether a P picture's inter macroblocks are quantised by a trellis, at the prices that its reference's
  /// bins had.
  bool trellis = false;
  /// Whether that goes for its intra macroblocks too. A key picture is then coded twice, to learn its own
  /// prices.
  bool intra_trellis = false;

  [[nodiscard]] constexpr bool charges() const { return successor_vector_share != 0; }
  [[nodiscard]] constexpr bool sweeps() const { return relax_rounds == 0; }
};

/// What a tuning keeps of the source's fine detail. The defaults give the best PSNR.
struct Fidelity {
  // Lambda for quantisation: the squared error that one bit is worth, as a share of the quantiser step
  // squared. It is lower in intra blocks, whose error later pictures inherit.
  ShareQ8 inter_lambda = 28;
  ShareQ8 intra_lambda = 20;
  /// Whether that lambda falls where a prediction is smoother than the source.
  bool keeps_texture = false;
  int deblocking_offset = 0;  ///< slice_alpha_c0_offset_div2 and slice_beta_offset_div2
};

/// The coding tools that are particular to H.264, beside those of any codec.
struct Tools : CodingTools {
  explicit Tools(const Settings& settings);

  /// max_dec_frame_buffering. A decoder that shows pictures at an HRD's times keeps some B pictures waiting.
  [[nodiscard]] int buffered_frames() const {
    return dpb_frames() + (vui.hrd && layers() > 1 ? layers() - 1 : 0);
  }

  /// deblocking_filter_control_present_flag
  [[nodiscard]] bool controls_deblocking() const { return bitrate != 0 || fidelity.deblocking_offset != 0; }

  Profile profile;
  std::optional<int> level;
  Vui vui;
  int idr_pic_id;  ///< Successive IDR pictures must differ in it (7.4.3), so every other one has the next.
  bool cabac;
  bool transform_8x8;
  int chroma_qp_offset;  ///< In whole QPs. Chroma errors last, because later pictures seldom correct them.
  Fidelity fidelity;
  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;  ///< For the B pictures that are no reference.
};

}  // namespace vpipe::h264
