#include "read/icc_profile.hpp"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

namespace vpipe::io {
namespace {

using IccProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using IccTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;
using Probes = std::array<std::array<float, 3>, 5>;

IccProfile linear_bt709() {
  const cmsCIExyY white{0.3127, 0.3290, 1};
  const cmsCIExyYTRIPLE primaries{{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> line(cmsBuildGamma(nullptr, 1),
                                                                        cmsFreeToneCurve);
  std::array curves{line.get(), line.get(), line.get()};
  return {cmsCreateRGBProfile(&white, &primaries, curves.data()), cmsCloseProfile};
}

/// The light, in BT.709's primaries, of red, green, blue, a middle grey and a dark one.
std::optional<Probes> probe(std::span<const std::uint8_t> icc) {
  const IccProfile profile(cmsOpenProfileFromMem(icc.data(), icc.size()), cmsCloseProfile);
  if (!profile || cmsGetColorSpace(profile.get()) != cmsSigRgbData) return std::nullopt;
  const IccTransform transform(
      cmsCreateTransform(profile.get(), TYPE_RGB_FLT, linear_bt709().get(), TYPE_RGB_FLT,
                         INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE),
      cmsDeleteTransform);
  if (!transform) return std::nullopt;
  const Probes signals{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0.5, 0.5, 0.5}, {0.1, 0.1, 0.1}}};
  Probes light{};
  cmsDoTransform(transform.get(), signals.data(), light.data(), signals.size());
  return light;
}

}  // namespace

std::optional<ColorProfile> read_icc_profile(std::span<const std::uint8_t> icc) {
  const auto light = probe(icc);
  if (!light) return std::nullopt;
  const auto& [red, green, blue, middle, dark] = *light;
  // What is rounded gives the same stream with every version of Little CMS.
  const auto rounded = [](float value, float steps) { return std::round(value * steps) / steps; };
  ColorProfile profile{.gamma = rounded(-std::log2(middle[1]), 20)};
  float widest = 0;
  for (int row = 0; row < 3; ++row) {
    float* entries = &profile.to_bt709[3 * row];
    entries[0] = rounded(red[row], 1024);
    entries[2] = rounded(blue[row], 1024);
    entries[1] = 1 - entries[0] - entries[2];  // White stays white.
    widest = std::max(widest, std::abs(entries[row] - 1));
  }
  const bool is_sane = profile.gamma >= 0.5 && profile.gamma <= 4 &&
                       std::ranges::all_of(profile.to_bt709, [](float entry) { return std::abs(entry) < 8; });
  const bool has_video_curve = profile.gamma >= 1.9 && profile.gamma <= 2.5;
  if (!is_sane || (widest < 0.03 && has_video_curve)) return std::nullopt;
  // sRGB's curve makes 0.214 and 0.0100 of the greys, where a power of 2.2 makes 0.218 and 0.0063.
  if (std::abs(middle[1] - 0.214) < 0.005 && std::abs(dark[1] - 0.01) < 0.001) profile.gamma = 0;
  return profile;
}

}  // namespace vpipe::io
