#include "h264/headers.hpp"

#include <numeric>

#include "geometry.hpp"
#include "h264/level.hpp"

namespace vpipe::h264 {
namespace {

enum class NalType : std::uint8_t { slice = 1, idr_slice = 5, sps = 7, pps = 8 };

constexpr int kLog2MaxFrameNum = 4;
constexpr int kReferenceFrames = 1;

void start_nal(NalType type, std::vector<std::uint8_t>& out) {
  const int nal_ref_idc = type == NalType::slice ? 2 : 3;
  for (const int byte : {0, 0, 0, 1, nal_ref_idc << 5 | static_cast<int>(type)}) {
    out.push_back(static_cast<std::uint8_t>(byte));
  }
}

void write_aspect_ratio(Rational sar, BitWriter& out) {
  const bool known = sar.num > 0 && sar.den > 0;
  out.flag(known);
  if (!known) return;
  while (sar.num > 0xffff || sar.den > 0xffff || std::gcd(sar.num, sar.den) > 1) {
    const int divisor = std::max(std::gcd(sar.num, sar.den), 2);
    sar = {(sar.num - 1) / divisor + 1, (sar.den - 1) / divisor + 1};
  }
  constexpr int kSquare = 1;
  constexpr int kExtendedSar = 255;
  out.u(8, sar.num == sar.den ? kSquare : kExtendedSar);
  if (sar.num == sar.den) return;
  out.u(16, sar.num);
  out.u(16, sar.den);
}

void write_signal_type(const Color& color, BitWriter& out) {
  const bool described = color.primaries != 2 || color.transfer != 2 || color.matrix != 2;
  out.flag(described || color.full_range);
  if (!described && !color.full_range) return;
  out.u(3, 5);  // video_format: unspecified
  out.flag(color.full_range);
  out.flag(described);
  if (!described) return;
  for (const int code : {color.primaries, color.transfer, color.matrix}) out.u(8, code);
}

void write_vui(const VideoFormat& format, BitWriter& out) {  // E.1.1
  write_aspect_ratio(format.sample_aspect, out);
  out.flag(false);  // overscan_info_present_flag
  write_signal_type(format.color, out);
  out.flag(format.color.centred_chroma);  // chroma_loc_info_present_flag
  for (int field = 0; format.color.centred_chroma && field < 2; ++field) out.ue(1);
  out.flag(true);  // timing_info_present_flag
  out.u(32, format.frame_rate.den);
  out.u(32, 2U * format.frame_rate.num);  // time_scale: a frame lasts two ticks
  out.flag(false);                        // fixed_frame_rate_flag: the caller's timestamps may vary
  out.u(3, 0);                            // no NAL HRD, VCL HRD or pic_struct
  out.flag(true);                         // bitstream_restriction_flag
  out.flag(true);                         // motion_vectors_over_pic_boundaries_flag
  out.ue(0);                              // max_bytes_per_pic_denom: no limit
  out.ue(0);                              // max_bits_per_mb_denom: no limit
  out.ue(13);                             // log2_max_mv_length_horizontal
  out.ue(11);                             // log2_max_mv_length_vertical
  out.ue(0);                              // max_num_reorder_frames
  out.ue(kReferenceFrames);               // max_dec_frame_buffering
}

void write_cropping(const Geometry& size, BitWriter& out) {
  const int right = (size.coded_width() - size.width) / 2;
  const int bottom = (size.coded_height() - size.height) / 2;
  out.flag(right != 0 || bottom != 0);
  if (right == 0 && bottom == 0) return;
  for (const int offset : {0, right, 0, bottom}) out.ue(offset);
}

BitWriter sps(const VideoFormat& format) {  // 7.3.2.1.1
  const Geometry size(format.width, format.height);
  BitWriter out;
  out.u(8, 66);    // profile_idc: Baseline
  out.u(8, 0xc0);  // constraint_set0_flag and constraint_set1_flag: Constrained Baseline
  out.u(8, choose_level(format).idc);
  out.ue(0);  // seq_parameter_set_id
  out.ue(kLog2MaxFrameNum - 4);
  out.ue(2);  // pic_order_cnt_type: output order is decoding order
  out.ue(kReferenceFrames);
  out.flag(false);  // gaps_in_frame_num_value_allowed_flag
  out.ue(size.mb_width - 1);
  out.ue(size.mb_height - 1);
  out.flag(true);  // frame_mbs_only_flag
  out.flag(true);  // direct_8x8_inference_flag
  write_cropping(size, out);
  out.flag(true);  // vui_parameters_present_flag
  write_vui(format, out);
  out.trailing_bits();
  return out;
}

BitWriter pps(int initial_qp) {  // 7.3.2.2
  BitWriter out;
  out.ue(0);        // pic_parameter_set_id
  out.ue(0);        // seq_parameter_set_id
  out.flag(false);  // entropy_coding_mode_flag: CAVLC
  out.flag(false);  // bottom_field_pic_order_in_frame_present_flag
  out.ue(0);        // num_slice_groups_minus1
  out.ue(0);        // num_ref_idx_l0_default_active_minus1
  out.ue(0);        // num_ref_idx_l1_default_active_minus1
  out.u(3, 0);      // no weighted prediction
  out.se(initial_qp - 26);
  out.se(0);        // pic_init_qs_minus26
  out.se(0);        // chroma_qp_index_offset
  out.flag(false);  // deblocking_filter_control_present_flag: on, with no offsets
  out.flag(false);  // constrained_intra_pred_flag
  out.flag(false);  // redundant_pic_cnt_present_flag
  out.trailing_bits();
  return out;
}

}  // namespace

void append_escaped(std::span<const std::uint8_t> rbsp, std::vector<std::uint8_t>& out) {
  int zeros = 0;
  for (const std::uint8_t byte : rbsp) {
    if (zeros == 2 && byte <= 3) {
      out.push_back(3);
      zeros = 0;
    }
    out.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
}

Headers::Headers(const VideoFormat& format, int initial_qp) : initial_qp_(initial_qp) {
  start_nal(NalType::sps, idr_prefix_);
  append_escaped(sps(format).bytes(), idr_prefix_);
  start_nal(NalType::pps, idr_prefix_);
  append_escaped(pps(initial_qp).bytes(), idr_prefix_);
  start_nal(NalType::idr_slice, idr_prefix_);
  start_nal(NalType::slice, p_prefix_);
}

std::span<const std::uint8_t> Headers::prefix(const PicturePlan& plan) const {
  return plan.idr ? idr_prefix_ : p_prefix_;
}

BitWriter Headers::slice_header(const PicturePlan& plan) const {  // 7.3.3
  BitWriter out;
  out.ue(0);                 // first_mb_in_slice
  out.ue(plan.idr ? 2 : 0);  // slice_type: I or P
  out.ue(0);                 // pic_parameter_set_id
  out.u(kLog2MaxFrameNum, plan.frames_since_idr % (1 << kLog2MaxFrameNum));
  if (plan.idr) {
    out.ue(plan.idr_pic_id);
    out.u(2, 0);  // no_output_of_prior_pics_flag, long_term_reference_flag
  } else {
    out.u(3, 0);  // the default reference count, list and marking
  }
  out.se(plan.qp - initial_qp_);
  return out;
}

}  // namespace vpipe::h264
