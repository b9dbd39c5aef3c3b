#include "src/h264/headers.hpp"

#include <algorithm>
#include <utility>

#include "src/h264/parameter_sets.hpp"
#include "src/nal/units.hpp"
#include "src/plan/refresh_cycle.hpp"

namespace vpipe::h264 {
namespace {

enum class NalType : std::uint8_t { slice = 1, idr_slice = 5, sei = 6, sps = 7, pps = 8 };

std::uint8_t nal_unit_header(NalType type, int nal_ref_idc) {
  return static_cast<std::uint8_t>(nal_ref_idc << 5 | static_cast<int>(type));
}

void append_nal(NalType type, std::span<const std::uint8_t> rbsp, std::vector<std::uint8_t>& out) {
  nal::append_unit({nal_unit_header(type, 3)}, rbsp, out);
}

void write_lists(const PicturePlan& plan, const Numbering& numbering, int default_size,
                 BitWriter& out) {  // with 7.3.3.1
  const bool b = plan.type == PictureType::b;
  const bool overrides = std::ssize(plan.lists[0]) != default_size || plan.lists[1].size() > 1;
  out.flag(overrides);
  for (int list = 0; overrides && list < (b ? 2 : 1); ++list) out.ue(plan.lists[list].size() - 1);
  out.flag(numbering.reorders_list);
  if (numbering.reorders_list) {
    for (int last_age = 0; const int age : std::span(numbering.list_ages.data(), plan.lists[0].size())) {
      out.ue(0);  // modification_of_pic_nums_idc: older than the last
      out.ue(age - std::exchange(last_age, age) - 1);
    }
    out.ue(3);  // the end
  }
  if (b) out.flag(false);
}

void write_weights(const PicturePlan& plan, BitWriter& out) {  // 7.3.3.2
  const Weights& weights = plan.weights;
  for (int plane = 0; plane < 2; ++plane) out.ue(weights.used() ? Weights::kShift : 0);
  for (std::size_t i = 0; i < plan.lists[0].size(); ++i) {
    for (int plane = 0; plane < 3; ++plane) {
      if (plane < 2) out.flag(weights.used());
      if (!weights.used()) continue;
      out.se(weights.scale);
      out.se(plane == 0 ? weights.luma_offset : weights.chroma_offset());
    }
  }
}

/// Makes the picture before this one the long-term reference, in place of any other (8.2.5.4.3).
void write_long_term_marking(BitWriter& out) {
  out.ue(4);  // memory_management_control_operation: allow long-term references, which an IDR picture forbids
  out.ue(1);  // max_long_term_frame_idx_plus1
  out.ue(3);  // memory_management_control_operation: from short-term to long-term
  out.ue(0);  // difference_of_pic_nums_minus1
  out.ue(0);  // long_term_frame_idx
}

void write_marking(const PicturePlan& plan, const Numbering& numbering, bool sliding_window,
                   BitWriter& out) {   // 7.3.3.3
  if (plan.idr()) return out.u(2, 0);  // no_output_of_prior_pics_flag, long_term_reference_flag
  const bool adaptive =
      (!sliding_window && !plan.dropped.empty()) || plan.long_term.replaces || numbering.drops_long_term;
  out.flag(adaptive);
  if (!adaptive) return;
  for (const int age : numbering.dropped_ages) {
    out.ue(1);  // memory_management_control_operation: no longer a reference
    out.ue(age - 1);
  }
  if (numbering.drops_long_term) {
    out.ue(2);  // no longer a long-term reference
    out.ue(0);  // long_term_pic_num
  }
  if (plan.long_term.replaces) write_long_term_marking(out);
  out.ue(0);  // the end
}

void append_recovery_point(int frames_to_come, std::vector<std::uint8_t>& out) {  // D.1.8
  constexpr int kRecoveryPoint = 6;
  BitWriter payload;
  payload.ue(frames_to_come);  // recovery_frame_cnt
  payload.flag(true);          // exact_match_flag
  payload.flag(false);         // broken_link_flag
  payload.u(2, 0);             // changing_slice_group_idc
  payload.trailing_bits();     // The same bits align a payload, and this one has an odd length.
  append_sei(std::array{Sei{payload.bytes(), kRecoveryPoint}}, out);
}

}  // namespace

void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) {  // 7.3.2.3
  nal::append_sei({nal_unit_header(NalType::sei, 0)}, messages, out);
}

std::size_t first_slice_at(std::span<const std::uint8_t> packet) {
  return nal::first_slice_at(packet, [](std::uint8_t byte) {
    const auto type = static_cast<NalType>(byte & 31);
    return type == NalType::slice || type == NalType::idr_slice;
  });
}

Headers::Headers(const VideoFormat& format, const Tools& tools) : tools_(tools) {
  append_nal(NalType::sps, sps(format, tools).bytes(), parameter_sets_);
  append_nal(NalType::pps, pps(tools).bytes(), parameter_sets_);
  if (tools.refresh_period == 0) return;
  recovery_point_ = parameter_sets_;
  append_recovery_point(RefreshCycle({format.width, format.height}, tools).crossing() - 1, recovery_point_);
}

std::span<const std::uint8_t> Headers::prefix(const PicturePlan& plan) const {
  if (plan.starts_refresh) return recovery_point_;
  return std::span(parameter_sets_).first(plan.idr() ? parameter_sets_.size() : 0);
}

std::uint8_t nal_unit_header(const PicturePlan& plan) {
  return plan.idr() ? nal_unit_header(NalType::idr_slice, 3)
                    : nal_unit_header(NalType::slice, plan.is_reference ? 2 : 0);
}

BitWriter Headers::slice_header(const PicturePlan& plan, const Numbering& numbering) const {  // 7.3.3
  const bool b = plan.type == PictureType::b;
  BitWriter out;
  out.ue(plan.idr() ? 2 : b ? 1 : 0);  // slice_type
  out.ue(0);                           // pic_parameter_set_id
  out.u(frame_num_bits(tools_), numbering.frame_num);
  if (plan.idr()) out.ue(tools_.idr_pic_id + plan.idr_index % 2);
  if (tools_.bframes > 0) out.u(kPocBits, 2U * plan.frames_since_idr);
  if (b) out.flag(true);  // direct_spatial_mv_pred_flag
  if (!plan.idr()) write_lists(plan, numbering, default_list_size(tools_), out);
  if (plan.type == PictureType::p && tools_.weighted_prediction) write_weights(plan, out);
  if (plan.is_reference) write_marking(plan, numbering, tools_.bframes == 0, out);
  if (tools_.cabac && !plan.idr()) out.ue(0);  // cabac_init_idc
  return out;
}

}  // namespace vpipe::h264
