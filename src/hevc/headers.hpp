#pragma once

#include <span>
#include <vector>

#include "src/base/bit_writer.hpp"
#include "src/hevc/level.hpp"
#include "src/plan/dpb.hpp"
#include "vpipe/directions.hpp"

namespace vpipe::hevc {

/// RefPicList0 and RefPicList1 (8.3.4), as frames.
using ReferenceLists = std::array<boost::container::static_vector<std::int64_t, kMaxListSize>, 2>;

/// A P picture with two references is coded as a B slice whose lists are the same, so that it can mix them.
/// A fade stays a P slice, which has the weights.
ReferenceLists reference_lists(const PicturePlan& plan);

/// The list whose first picture gives the temporal candidates.
inline int collocated_list(const PicturePlan& plan) {
  return plan.type == PictureType::b ? 1 : 0;
}

/// Writes everything in a stream but the slice data.
class Headers {
 public:
  Headers(const VideoFormat& format, const Tools& tools);

  /// The VPS, SPS and PPS in Annex B.
  [[nodiscard]] std::span<const std::uint8_t> parameter_sets() const {
    return std::span(key_prefix_).first(parameter_set_bytes_);
  }

  /// The bytes ahead of a picture's slice. A key frame has the parameter sets, and the SEI that describe HDR.
  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const {
    return std::span(key_prefix_).first(plan.idr() ? key_prefix_.size() : 0);
  }

  /// The slice's start code, and all that follows it up to slice_qp_delta. The GPU adds the rest.
  [[nodiscard]] BitWriter slice_header(const PicturePlan& plan, const Numbering& numbering) const;

 private:
  Tools tools_;
  bool has_chroma_;
  std::vector<std::uint8_t> key_prefix_;
  std::size_t parameter_set_bytes_;
};

/// Appends one NAL unit with all of `messages`, if there are any. It belongs just before a picture's slice.
void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out);

/// The offset of the first slice's start code in an Annex B packet.
std::size_t first_slice_at(std::span<const std::uint8_t> packet);

}  // namespace vpipe::hevc
