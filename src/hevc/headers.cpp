#include "src/hevc/headers.hpp"

#include <algorithm>
#include <utility>

#include "src/hevc/parameter_sets.hpp"
#include "src/nal/units.hpp"

namespace vpipe::hevc {
namespace {

/// From Table 7-1.
enum NalType { kTrailingLeaf = 0, kTrailingReference = 1, kIdr = 20, kVps = 32, kSps, kPps, kPrefixSei = 39 };

constexpr std::uint8_t first_byte(NalType type) {
  return static_cast<std::uint8_t>(type << 1);
}

/// It says that the unit is of the base layer and the lowest sub-layer.
constexpr std::uint8_t kSecondByte = 1;

void append_hdr_sei(const VideoFormat& format, std::vector<std::uint8_t>& out) {
  constexpr int kMasteringDisplay = 137;
  constexpr int kLightLevels = 144;
  if (const auto& display = format.mastering_display) {  // D.2.28
    BitWriter payload;
    for (const int colour : {1, 2, 0, 3}) {  // Green comes first.
      for (const int coordinate : display->chromaticities.at(colour)) payload.u(16, coordinate);
    }
    payload.u(32, display->max_luminance);
    payload.u(32, display->min_luminance);
    append_sei(std::array{Sei{payload.bytes(), kMasteringDisplay}}, out);
  }
  if (const auto& levels = format.light_levels) {  // D.2.35
    BitWriter payload;
    payload.u(16, levels->max_cll);
    payload.u(16, levels->max_fall);
    append_sei(std::array{Sei{payload.bytes(), kLightLevels}}, out);
  }
}

/// 7.3.7: the pictures that this one or a later one predicts from, nearest first on each side.
void write_reference_picture_set(const PicturePlan& plan, const Numbering& numbering, BitWriter& out) {
  const auto& held = numbering.held;
  const auto later = std::ranges::upper_bound(held, plan.frame);
  out.ue(later - held.begin());
  out.ue(held.end() - later);
  const auto write_side = [&](auto first, auto end) {
    for (std::int64_t last = plan.frame; first != end; last = *first++) {
      out.ue(std::abs(*first - last) - 1);
      out.flag(plan.predicts_from(*first));
    }
  };
  write_side(std::make_reverse_iterator(later), std::make_reverse_iterator(held.begin()));
  write_side(later, held.end());
}

void write_weights(const PicturePlan& plan, bool has_chroma, BitWriter& out) {  // 7.3.6.3
  const Weights& weights = plan.weights;
  const std::size_t references = plan.lists[0].size();
  out.ue(weights.used() ? Weights::kShift : 0);
  if (has_chroma) out.se(0);  // delta_chroma_log2_weight_denom
  for (std::size_t i = 0; i < (has_chroma ? 2 : 1) * references; ++i) out.flag(weights.used());
  for (std::size_t i = 0; i < references && weights.used(); ++i) {
    for (int plane = 0; plane < (has_chroma ? 3 : 1); ++plane) {
      out.se(weights.scale - (1 << Weights::kShift));
      out.se(plane == 0 ? weights.luma_offset : 0);  // Chroma's offset is predicted to keep its middle.
    }
  }
}

void write_inter_elements(const PicturePlan& plan, const Tools& tools, bool has_chroma, BitWriter& out) {
  const ReferenceLists lists = reference_lists(plan);
  const bool b = !lists[1].empty();
  const bool overrides = lists[0].size() > 1 || lists[1].size() > 1;
  out.flag(overrides);
  for (int list = 0; overrides && list < (b ? 2 : 1); ++list) out.ue(lists.at(list).size() - 1);
  if (b) out.flag(false);                                     // mvd_l1_zero_flag
  if (b) out.flag(collocated_list(plan) == 0);                // collocated_from_l0_flag
  if (lists.at(collocated_list(plan)).size() > 1) out.ue(0);  // collocated_ref_idx
  if (!b && tools.weighted_prediction) write_weights(plan, has_chroma, out);
  out.ue(5 - kMergeCandidates);
}

}  // namespace

ReferenceLists reference_lists(const PicturePlan& plan) {
  const bool mixes = plan.type == PictureType::p && plan.lists[0].size() > 1 && !plan.weights.used();
  return {plan.lists[0], plan.lists[mixes ? 0 : 1]};
}

Headers::Headers(const VideoFormat& format, const Tools& tools) : tools_(tools), has_chroma_(!format.grey) {
  const Level level = choose_level(format, tools);
  nal::append_unit({first_byte(kVps), kSecondByte}, vps(format, tools, level).bytes(), key_prefix_);
  nal::append_unit({first_byte(kSps), kSecondByte}, sps(format, tools, level).bytes(), key_prefix_);
  nal::append_unit({first_byte(kPps), kSecondByte}, pps(tools).bytes(), key_prefix_);
  parameter_set_bytes_ = key_prefix_.size();
  append_hdr_sei(format, key_prefix_);
}

BitWriter Headers::slice_header(const PicturePlan& plan, const Numbering& numbering) const {  // 7.3.6.1
  BitWriter out;
  out.u(32, 1);
  out.u(8, first_byte(plan.idr() ? kIdr : plan.is_reference ? kTrailingReference : kTrailingLeaf));
  out.u(8, kSecondByte);
  out.flag(true);                                                     // first_slice_segment_in_pic_flag
  if (plan.idr()) out.flag(false);                                    // no_output_of_prior_pics_flag
  out.ue(0);                                                          // slice_pic_parameter_set_id
  out.ue(plan.idr() ? 2 : reference_lists(plan)[1].empty() ? 1 : 0);  // slice_type
  if (!plan.idr()) {
    out.u(tools_.poc_bits(), plan.frames_since_idr);
    out.flag(false);  // short_term_ref_pic_set_sps_flag
    write_reference_picture_set(plan, numbering, out);
    out.flag(true);  // slice_temporal_mvp_enabled_flag
  }
  for (int plane = 0; !tools_.lossless && plane < (has_chroma_ ? 2 : 1); ++plane)
    out.flag(tools_.effort_for(plan).sao);
  if (!plan.idr()) write_inter_elements(plan, tools_, has_chroma_, out);
  return out;
}

void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) {
  nal::append_sei({first_byte(kPrefixSei), kSecondByte}, messages, out);
}

std::size_t first_slice_at(std::span<const std::uint8_t> packet) {
  return nal::first_slice_at(packet, [](std::uint8_t byte) { return byte < first_byte(kVps); });
}

}  // namespace vpipe::hevc
