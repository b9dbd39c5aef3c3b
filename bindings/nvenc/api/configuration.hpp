// From NVENC's terms to libvpipe's. What would change a stream's promises, and has no counterpart, is
// refused.
#pragma once

#include "bindings/nvenc/api/codec_config.hpp"
#include "bindings/nvenc/api/versions.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nvenc {

/// What goes into an access unit beside libvpipe's packet.
struct Packaging {
  enum class ParameterSets { never, once, always };

  Standard codec = Standard::h264;
  ParameterSets parameter_sets = ParameterSets::always;
  bool delimiter = false;
  bool slice_offsets = false;
  bool timing = false;  ///< Whether each picture gets a timing message, for which the VBV leaves room.
  bool hrd = false;     ///< Whether that has an HRD's delays, and a key frame a buffering period.
  bool filler = false;
  Cap cap{};           ///< The caller's VBV, which counts all that is added here.
  double inflow = 0;   ///< The bits that it gains in each frame's time.
  int reordering = 0;  ///< The most frames by which a picture comes late.

  /// A start code, a header and the trailing bits.
  [[nodiscard]] int empty_filler_bytes() const { return codec == Standard::hevc ? 7 : 6; }
};

struct Configuration {
  Request request;  ///< It always has a `config`.
  VideoFormat format;
  Settings settings;
  Packaging packaging;
  int idr_period;  ///< It is `Settings::gop`, except with intra refresh.
  CodecConfig codec;

  [[nodiscard]] const NV_ENC_CONFIG& config() const { return *request.config; }
};

/// With no `config`, the request gets its preset's.
[[nodiscard]] Configuration configuration_of(Request request, int gpu);

/// Whether `Encoder::set_bitrate` is all that it takes to get from one to the other.
[[nodiscard]] bool differ_only_in_rates(const Configuration& before, const Configuration& after);

}  // namespace vpipe::nvenc
