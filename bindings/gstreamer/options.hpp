// What the properties ask for, in x264enc's terms. Those of x265enc are brought to these.

#pragma once

#include <optional>
#include <string>

#include "include/vpipe/io/sei.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/io/engine.hpp"

namespace vpipe::gst {

// Pipelines also give these by number, so the numbers are x264enc's.
enum class Pass { cbr = 0, quant = 4, qual = 5, pass1 = 17, pass2, pass3 };
enum class Speed {
  none,
  ultrafast,
  superfast,
  veryfast,
  faster,
  fast,
  medium,
  slow,
  slower,
  veryslow,
  placebo
};
enum class PsyTune { none, film, animation, grain, psnr, ssim };
inline constexpr unsigned kFastDecode = 2;
inline constexpr unsigned kZeroLatency = 4;

/// What may change while it plays.
struct Rate {
  unsigned kbits_per_second = 0;
  unsigned buffer_ms = 0;

  friend bool operator==(const Rate&, const Rate&) = default;
};

struct Options {
  Standard codec = Standard::h264;
  Pass pass = Pass::cbr;
  unsigned quantizer = 0;
  Speed speed = Speed::medium;
  PsyTune psy_tune = PsyTune::none;
  unsigned tune = 0;
  unsigned key_int_max = 0;
  std::optional<int> bframes{};  ///< Unless it was set, the encoder decides.
  int rc_lookahead = 0;
  bool intra_refresh = false;
  bool cabac = true;
  bool aud = true;
  bool byte_stream = false;
  std::string option_string{};
  std::optional<io::FramePacking::Type> frame_packing{};  ///< Unset, the caps decide.

  io::Device device = io::Device::automatic;
  int gpu_id = -1;
  unsigned peak_kbits_per_second = 0;
  Hdr hdr = Hdr::automatic;
  std::optional<Rgb> background{};
  bool psnr = false;
  bool long_term_references = true;
};

}  // namespace vpipe::gst
