#include "src/nal/vui.hpp"

#include <algorithm>
#include <numeric>

namespace vpipe::nal {
namespace {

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

void write_signal_type(const Color& color, int video_format, BitWriter& out) {
  const bool described = color.primaries != 2 || color.transfer != 2 || color.matrix != 2;
  const bool present = described || color.full_range || video_format != Vui().video_format;
  out.flag(present);
  if (!present) return;
  out.u(3, video_format);
  out.flag(color.full_range);
  out.flag(described);
  if (!described) return;
  for (const int code : {color.primaries, color.transfer, color.matrix}) out.u(8, code);
}

}  // namespace

void write_picture_description(const VideoFormat& format, const Vui& vui, BitWriter& out) {
  write_aspect_ratio(format.sample_aspect, out);
  out.flag(vui.overscan_appropriate.has_value());
  if (vui.overscan_appropriate) out.flag(*vui.overscan_appropriate);
  write_signal_type(format.color, vui.video_format, out);
  const int chroma_location = vui.chroma_location.value_or(format.color.centred_chroma ? 1 : 0);
  out.flag(chroma_location != 0);
  for (int field = 0; chroma_location != 0 && field < 2; ++field) out.ue(chroma_location);
}

}  // namespace vpipe::nal
