#pragma once

#include "src/base/fixed_point.hpp"
#include "src/hevc/effort.hpp"
#include "src/plan/picture_plan.hpp"

namespace vpipe::hevc {

/// The coding tools that are particular to HEVC, beside those of any codec.
struct Tools : CodingTools {
  explicit Tools(const Settings& settings);

  /// sps_max_dec_pic_buffering_minus1 + 1, which counts the picture that is being decoded.
  [[nodiscard]] int buffered_pictures() const { return dpb_frames() + 1; }

  /// The POC has the bits for twice the farthest that a picture lies from the last reference that arrived.
  [[nodiscard]] int poc_bits() const { return survives_loss() ? 16 : 7; }

  std::optional<int> level;
  Vui vui;
  bool lossless;
  int chroma_qp_offset;
  /// The squared error that one bit is worth in quantisation, as a share of the quantiser step squared.
  ShareQ8 lambda;
  int deblocking_offset;  ///< pps_beta_offset_div2 and pps_tc_offset_div2

  Effort p_effort;
  Effort b_effort;
  Effort leaf_effort;  ///< For the B pictures that are no reference.

  [[nodiscard]] const Effort& effort_for(const PicturePlan& plan) const {
    return plan.is_anchor() ? p_effort : plan.is_reference ? b_effort : leaf_effort;
  }
};

}  // namespace vpipe::hevc
