#include "src/hevc/parameter_sets.hpp"

#include "src/image/geometry.hpp"
#include "src/nal/vui.hpp"

namespace vpipe::hevc {
namespace {

enum ProfileIdc { kMain = 1, kMain10 = 2, kRangeExtensions = 4 };

/// Table A.2 makes these Monochrome, Monochrome 10 and Monochrome 12.
void write_monochrome_constraints(int bit_depth, BitWriter& out) {
  for (const int most : {12, 10, 8}) out.flag(bit_depth <= most);
  out.u(3, 0b111);  // at most 4:2:2, at most 4:2:0, and monochrome
  out.u(3, 0b001);  // not all intra, not one picture, and the lower bit rate
}

void write_profile_tier_level(const VideoFormat& format, const Level& level, BitWriter& out) {  // 7.3.3
  const ProfileIdc profile = format.grey ? kRangeExtensions : format.bit_depth > 8 ? kMain10 : kMain;
  out.u(2, 0);  // general_profile_space
  out.flag(level.high_tier);
  out.u(5, profile);
  for (int other = 0; other < 32; ++other)
    out.flag(other == profile || (profile == kMain && other == kMain10));
  out.u(4, 0b1001);  // progressive, not interlaced, perhaps with frame packing SEI, and frames only
  if (format.grey) {
    write_monochrome_constraints(format.bit_depth, out);
  } else {
    out.u(9, 0);
  }
  out.u(32, 0);  // reserved
  out.u(3, 0);
  out.u(8, 3 * level.number);
}

void write_ordering(const Tools& tools, BitWriter& out) {
  out.flag(true);  // sub_layer_ordering_info_present_flag
  out.ue(tools.buffered_pictures() - 1);
  out.ue(tools.layers());  // max_num_reorder_pics
  out.ue(0);               // max_latency_increase_plus1: no limit
}

void write_conformance_window(const VideoFormat& format, BitWriter& out) {
  const Geometry size(format.width, format.height);
  const int unit = format.grey ? 1 : 2;
  const int right = (size.coded_width() - size.width) / unit;
  const int bottom = (size.coded_height() - size.height) / unit;
  out.flag(right != 0 || bottom != 0);
  if (right == 0 && bottom == 0) return;
  for (const int offset : {0, right, 0, bottom}) out.ue(offset);
}

void write_vui(const VideoFormat& format, const Tools& tools, BitWriter& out) {  // E.2.1
  nal::write_picture_description(format, tools.vui, out);
  out.u(4, 0);     // no neutral chroma, fields, picture structures or display window
  out.flag(true);  // vui_timing_info_present_flag
  out.u(32, format.frame_rate.den);
  out.u(32, format.frame_rate.num);
  out.flag(false);  // vui_poc_proportional_to_timing_flag: the caller's timestamps may vary
  out.flag(false);  // vui_hrd_parameters_present_flag
  out.flag(false);  // bitstream_restriction_flag
}

}  // namespace

BitWriter vps(const VideoFormat& format, const Tools& tools, const Level& level) {  // 7.3.2.1
  BitWriter out;
  out.u(4, 0);     // vps_video_parameter_set_id
  out.u(2, 0b11);  // The base layer is in the stream.
  out.u(9, 0);     // one layer, and one sub-layer
  out.flag(true);  // vps_temporal_id_nesting_flag
  out.u(16, 0xffff);
  write_profile_tier_level(format, level, out);
  write_ordering(tools, out);
  out.u(6, 0);  // vps_max_layer_id
  out.ue(0);    // vps_num_layer_sets_minus1
  out.u(2, 0);  // no timing and no extension
  out.trailing_bits();
  return out;
}

BitWriter sps(const VideoFormat& format, const Tools& tools, const Level& level) {  // 7.3.2.2.1
  const Geometry size(format.width, format.height);
  BitWriter out;
  out.u(7, 0);     // the VPS, and one sub-layer
  out.flag(true);  // sps_temporal_id_nesting_flag
  write_profile_tier_level(format, level, out);
  out.ue(0);                    // sps_seq_parameter_set_id
  out.ue(format.grey ? 0 : 1);  // chroma_format_idc
  out.ue(size.coded_width());
  out.ue(size.coded_height());
  write_conformance_window(format, out);
  for (int plane = 0; plane < 2; ++plane) out.ue(format.bit_depth - 8);
  out.ue(tools.poc_bits() - 4);
  write_ordering(tools, out);
  out.ue(kLog2MinCu - 3);
  out.ue(kLog2Ctu - kLog2MinCu);
  out.ue(kLog2MinTu - 2);
  out.ue(kLog2MaxTu - kLog2MinTu);
  out.ue(kInterTransformDepth);
  out.ue(0);                  // max_transform_hierarchy_depth_intra
  out.flag(false);            // scaling_list_enabled_flag
  out.flag(false);            // amp_enabled_flag
  out.flag(!tools.lossless);  // sample_adaptive_offset_enabled_flag
  out.flag(false);            // pcm_enabled_flag
  out.ue(0);                  // num_short_term_ref_pic_sets: each slice has its own
  out.flag(false);            // long_term_ref_pics_present_flag
  out.flag(true);             // sps_temporal_mvp_enabled_flag
  out.flag(true);             // strong_intra_smoothing_enabled_flag
  out.flag(true);             // vui_parameters_present_flag
  write_vui(format, tools, out);
  out.flag(false);  // sps_extension_present_flag
  out.trailing_bits();
  return out;
}

BitWriter pps(const Tools& tools) {  // 7.3.2.3.1
  BitWriter out;
  out.ue(0);        // pps_pic_parameter_set_id
  out.ue(0);        // pps_seq_parameter_set_id
  out.u(5, 0);      // no dependent slices, output flags or extra bits in slice headers
  out.flag(true);   // sign_data_hiding_enabled_flag
  out.flag(false);  // cabac_init_present_flag
  for (int list = 0; list < 2; ++list) out.ue(0);  // num_ref_idx_default_active_minus1
  out.se(0);                                       // init_qp_minus26
  out.flag(false);                                 // constrained_intra_pred_flag
  out.flag(false);                                 // transform_skip_enabled_flag
  out.flag(!tools.lossless);  // cu_qp_delta_enabled_flag: any frame may come with a QP map
  if (!tools.lossless) out.ue(kLog2Ctu - kLog2QuantisationGroup);
  for (int plane = 1; plane < 3; ++plane) out.se(tools.chroma_qp_offset);
  out.flag(false);  // pps_slice_chroma_qp_offsets_present_flag
  out.flag(tools.weighted_prediction);
  out.flag(false);           // weighted_bipred_flag
  out.flag(tools.lossless);  // transquant_bypass_enabled_flag
  out.u(3, 0);               // no tiles, wavefronts or filtering across slices
  out.flag(true);            // deblocking_filter_control_present_flag
  out.flag(false);           // deblocking_filter_override_enabled_flag
  out.flag(tools.lossless);  // pps_deblocking_filter_disabled_flag
  for (int offset = 0; offset < 2 && !tools.lossless; ++offset) out.se(tools.deblocking_offset);
  out.u(2, 0);  // no scaling lists, and no reordered lists
  out.ue(0);    // log2_parallel_merge_level_minus2
  out.u(2, 0);  // no extension to slice headers or to this
  out.trailing_bits();
  return out;
}

}  // namespace vpipe::hevc
