#include "include/vpipe/io/sei.hpp"

#include <algorithm>

namespace vpipe::io {
namespace {

constexpr int kRegisteredUserData = 4;
constexpr int kFramePackingArrangement = 45;

/// ATSC A/72: the United States, ATSC as the provider, its identifier, and the type code of cc_data.
constexpr std::uint8_t kCaptionPrefix[] = {0xb5, 0x00, 0x31, 'G', 'A', '9', '4', 3};
constexpr std::size_t kMostBytesInAMessage = 31 * kTripletBytes;  // cc_count has five bits.
constexpr std::size_t kMostCaptionBytes = 128 * kMostBytesInAMessage;

void append_cc_data(std::span<const std::uint8_t> triplets, std::vector<std::uint8_t>& out) {
  for (const std::uint8_t byte : kCaptionPrefix) out.push_back(byte);
  out.push_back(0xc0 | triplets.size() / kTripletBytes);  // process_cc_data_flag and cc_count
  out.push_back(0xff);
  out.insert(out.end(), triplets.begin(), triplets.end());
  out.push_back(0xff);
}

}  // namespace

void SeiMessages::clear() {
  triplets_.clear();
  packing_.clear();
}

void SeiMessages::add_captions(std::span<const std::uint8_t> triplets) {
  const std::size_t whole = triplets.size() - triplets.size() % kTripletBytes;
  const auto kept = triplets.first(std::min(whole, kMostCaptionBytes - triplets_.size()));
  triplets_.insert(triplets_.end(), kept.begin(), kept.end());
}

void SeiMessages::set_packing(const FramePacking& packing) {  // D.1.26, and D.2.16 of H.265
  packing_.clear();
  if (codec_ == Standard::hevc && packing.type < FramePacking::Type::side_by_side) return;
  std::uint64_t bits = 0;
  int count = 0;
  const auto put = [&](int length, unsigned value) {
    bits = bits << length | value;
    count += length;
  };
  const bool is_sequence = packing.type == FramePacking::Type::frame_sequence;
  const bool is_quincunx = packing.is_quincunx || packing.type == FramePacking::Type::checkerboard;
  put(2, 0b10);  // An id of 0, which is not cancelled.
  put(7, static_cast<unsigned>(packing.type));
  put(1, is_quincunx);
  put(6, packing.has_right_view_first ? 2 : 1);  // content_interpretation_type
  put(3, 0);                                     // Neither view is flipped, or a field.
  put(1, is_sequence && packing.is_first_view);  // current_frame_is_frame0_flag
  put(2, 0);                                     // Each view may predict from the other.
  if (!is_quincunx && !is_sequence) put(16, 0);  // The views' grid positions.
  put(8, 0);
  if (codec_ == Standard::hevc) {
    put(1, !is_sequence);  // frame_packing_arrangement_persistence_flag
  } else {
    is_sequence ? put(1, 1)
                : put(3, 0b010);  // The repetition period: 0 is this frame, and 1 those after too.
  }
  put(1, 0);
  if (count % 8 != 0) put(8 - count % 8, 0x80U >> count % 8);
  for (; count > 0; count -= 8) packing_.push_back(static_cast<std::uint8_t>(bits >> (count - 8)));
}

std::span<const Sei> SeiMessages::messages() {
  const auto rest_of = [](std::span<const std::uint8_t> bytes, std::size_t from, std::size_t most) {
    return bytes.subspan(from, std::min(most, bytes.size() - from));
  };
  captions_.clear();
  for (std::size_t at = 0; at < triplets_.size(); at += kMostBytesInAMessage)
    append_cc_data(rest_of(triplets_, at, kMostBytesInAMessage), captions_);

  constexpr std::size_t kFullPayload = sizeof kCaptionPrefix + 2 + kMostBytesInAMessage + 1;
  messages_.clear();
  for (std::size_t at = 0; at < captions_.size(); at += kFullPayload)
    messages_.push_back({rest_of(captions_, at, kFullPayload), kRegisteredUserData});
  if (!packing_.empty()) messages_.push_back({packing_, kFramePackingArrangement});
  return messages_;
}

}  // namespace vpipe::io
