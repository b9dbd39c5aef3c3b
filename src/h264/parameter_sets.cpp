#include "src/h264/parameter_sets.hpp"

#include "src/h264/level.hpp"
#include "src/image/geometry.hpp"
#include "src/nal/vui.hpp"

namespace vpipe::h264 {
namespace {

void write_hrd(const Cap& hrd, bool cbr, BitWriter& out) {  // E.1.2
  out.ue(0);                                                // cpb_cnt_minus1
  out.u(8, 0);                                              // bit_rate_scale, cpb_size_scale
  out.ue(hrd.maxrate / 64 - 1);
  out.ue(hrd.bufsize / 16 - 1);
  out.flag(cbr);
  for (const int length : {24 - 1, 24 - 1, 8 - 1, 24}) out.u(5, length);
}

void write_vui(const VideoFormat& format, const Tools& tools, BitWriter& out) {  // E.1.1
  const Vui& vui = tools.vui;
  nal::write_picture_description(format, vui, out);
  out.flag(true);  // timing_info_present_flag
  out.u(32, format.frame_rate.den);
  out.u(32, 2U * format.frame_rate.num);  // time_scale: a frame lasts two ticks
  out.flag(false);                        // fixed_frame_rate_flag: the caller's timestamps may vary
  out.flag(vui.hrd.has_value());
  if (vui.hrd) write_hrd(*vui.hrd, vui.hrd_cbr, out);
  out.u(vui.hrd ? 2 : 1, 0);        // no VCL HRD; low_delay_hrd_flag
  out.flag(vui.picture_timing);     // pic_struct_present_flag
  out.flag(true);                   // bitstream_restriction_flag
  out.flag(true);                   // motion_vectors_over_pic_boundaries_flag
  out.ue(0);                        // max_bytes_per_pic_denom: no limit
  out.ue(0);                        // max_bits_per_mb_denom: no limit
  out.ue(13);                       // log2_max_mv_length_horizontal
  out.ue(11);                       // log2_max_mv_length_vertical
  out.ue(tools.layers());           // max_num_reorder_frames
  out.ue(tools.buffered_frames());  // max_dec_frame_buffering
}

void write_cropping(const Geometry& size, BitWriter& out) {
  const int right = (size.coded_width() - size.width) / 2;
  const int bottom = (size.coded_height() - size.height) / 2;
  out.flag(right != 0 || bottom != 0);
  if (right == 0 && bottom == 0) return;
  for (const int offset : {0, right, 0, bottom}) out.ue(offset);
}

void write_profile(Profile profile, BitWriter& out) {  // A.2
  out.u(8, profile == Profile::baseline ? 66 : profile == Profile::main ? 77 : 100);
  // constraint_set0_flag and constraint_set1_flag: the stream obeys Baseline, and Main.
  out.u(8, profile == Profile::baseline ? 0xc0 : profile == Profile::main ? 0x40 : 0);
}

}  // namespace

BitWriter sps(const VideoFormat& format, const Tools& tools) {  // 7.3.2.1.1
  const Geometry size(format.width, format.height);
  BitWriter out;
  write_profile(tools.profile, out);
  out.u(8, choose_level(format, tools).idc);
  out.ue(0);  // seq_parameter_set_id
  if (tools.profile == Profile::high) {
    out.ue(1);              // chroma_format_idc: 4:2:0
    out.ue(kBitDepth - 8);  // bit_depth_luma_minus8
    out.ue(kBitDepth - 8);  // bit_depth_chroma_minus8
    out.u(2, 0);            // no transform bypass, no scaling matrices
  }
  out.ue(frame_num_bits(tools) - 4);
  out.ue(tools.bframes > 0 ? 0 : 2);  // pic_order_cnt_type: in each slice, or as decoded
  if (tools.bframes > 0) out.ue(kPocBits - 4);
  out.ue(tools.dpb_frames());
  // Without this flag, FFmpeg shows nothing after a lost IDR picture until frame_num has caught up.
  out.flag(tools.survives_loss());  // gaps_in_frame_num_value_allowed_flag
  out.ue(size.mb_width - 1);
  out.ue(size.mb_height - 1);
  out.flag(true);  // frame_mbs_only_flag
  out.flag(true);  // direct_8x8_inference_flag
  write_cropping(size, out);
  out.flag(true);  // vui_parameters_present_flag
  write_vui(format, tools, out);
  out.trailing_bits();
  return out;
}

BitWriter pps(const Tools& tools) {  // 7.3.2.2
  BitWriter out;
  out.ue(0);  // pic_parameter_set_id
  out.ue(0);  // seq_parameter_set_id
  out.flag(tools.cabac);
  out.flag(false);  // bottom_field_pic_order_in_frame_present_flag
  out.ue(0);        // num_slice_groups_minus1
  out.ue(default_list_size(tools) - 1);
  out.ue(0);  // num_ref_idx_l1_default_active_minus1
  out.flag(tools.weighted_prediction);
  out.u(2, tools.bframes > 0 ? 2 : 0);  // weighted_bipred_idc: by distance
  out.se(0);                            // pic_init_qp_minus26
  out.se(0);                            // pic_init_qs_minus26
  out.se(tools.chroma_qp_offset);
  out.flag(tools.controls_deblocking());  // deblocking_filter_control_present_flag
  out.flag(false);                        // constrained_intra_pred_flag
  out.flag(false);                        // redundant_pic_cnt_present_flag
  if (tools.transform_8x8) {
    out.flag(true);
    out.flag(false);  // pic_scaling_matrix_present_flag
    out.se(tools.chroma_qp_offset);
  }
  out.trailing_bits();
  return out;
}

}  // namespace vpipe::h264
