#include "src/image/light_curves.hpp"

#include <algorithm>
#include <cmath>

#include "src/image/color_job.hpp"

namespace vpipe {
namespace {

constexpr double kReferenceWhiteNits = 203;
constexpr double kPqNits = 10000;
/// HLG's reference display, and the one that most PQ video is graded on.
constexpr double kUsualPeakNits = 1000;
constexpr double kDisplayGamma = 2.4;  // BT.1886.

// BT.2100, tables 4 and 5.
constexpr double kPqM1 = 2610 / 16384.0;
constexpr double kPqM2 = 2523 / 32.0;
constexpr double kPqC1 = 3424 / 4096.0;
constexpr double kPqC2 = 2413 / 128.0;
constexpr double kPqC3 = 2392 / 128.0;
constexpr double kHlgA = 0.17883277;
constexpr double kHlgB = 0.28466892;
constexpr double kHlgC = 0.55991073;
constexpr double kHlgGamma = 1.2;
/// BT.2100 applies that gamma to luminance. It notes that some displays apply it to each component, and zimg
/// makes HLG for those, which would then look pale. With half of it on each, both kinds look nearly right.
constexpr double kHlgComponentGamma = 1.1;
constexpr double kHlgPeak = kUsualPeakNits / kReferenceWhiteNits;

double light_of_pq(double signal) {
  const double root = std::pow(signal, 1 / kPqM2);
  return kPqNits / kReferenceWhiteNits *
         std::pow(std::max(root - kPqC1, 0.0) / (kPqC2 - kPqC3 * root), 1 / kPqM1);
}

double pq_of_light(double light) {
  const double power = std::pow(light * kReferenceWhiteNits / kPqNits, kPqM1);
  return std::pow((kPqC1 + kPqC2 * power) / (1 + kPqC3 * power), kPqM2);
}

double scene_of_hlg(double signal) {
  return signal <= 0.5 ? signal * signal / 3 : (std::exp((signal - kHlgC) / kHlgA) + kHlgB) / 12;
}

double hlg_of_scene(double scene) {
  return scene <= 1 / 12.0 ? std::sqrt(3 * scene) : kHlgA * std::log(12 * scene - kHlgB) + kHlgC;
}

double light_of_srgb(double signal) {
  return signal <= 0.04045 ? signal / 12.92 : std::pow((signal + 0.055) / 1.055, 2.4);
}

double srgb_of_light(double light) {
  return light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

}  // namespace

/// Renders and photographs are viewed as sRGB, and their codes go into video as those of any RGB picture do.
bool LightCurves::is_for_a_monitor() const {
  return from == Curve::linear || gamma;
}

/// The brightest light that the stream is given. Only deep HDR gets highlights above SDR's white.
double LightCurves::ceiling() const {
  if (!is_deep || !is_hdr(to)) return 1;
  return to == Curve::hlg ? kHlgPeak : kPqNits / kReferenceWhiteNits;
}

double LightCurves::top_of_range() const {
  const bool is_stated = from == Curve::linear && ceiling() > 1 && peak_nits > 0;
  return is_stated ? std::min(peak_nits, kPqNits) / kReferenceWhiteNits : 1;
}

double LightCurves::light_of(double signal) const {
  if (gamma) return *gamma > 0 ? std::pow(signal, *gamma) : light_of_srgb(signal);
  return from == Curve::pq    ? light_of_pq(signal)
         : from == Curve::hlg ? kHlgPeak * std::pow(scene_of_hlg(signal), kHlgComponentGamma)
                              : std::pow(signal, kDisplayGamma);
}

/// BT.2390's EETF, with black at 0 on both displays. Up to its knee, it changes nothing. The report's knee,
/// at 1.5 `white` - 0.5, leaves the bright skies of a phone's video flat, so the spline starts earlier.
double LightCurves::tone_mapped(double light) const {
  const double stated = peak_nits > 0 ? peak_nits : kUsualPeakNits;
  const double peak = std::min(stated, from == Curve::hlg ? kUsualPeakNits : kPqNits) / kReferenceWhiteNits;
  if (!is_hdr(from) || peak <= ceiling()) return std::min(light, ceiling());
  const double scale = pq_of_light(peak);
  const double white = pq_of_light(ceiling()) / scale;
  const double knee = 2 * white - 1;
  const double t = (std::min(pq_of_light(light) / scale, 1.0) - knee) / (1 - knee);
  if (t <= 0) return light;
  const double rise = t * t * (3 - 2 * t);
  return light_of_pq(scale * (knee + rise * (white - knee) + t * (1 - t) * (1 - t) * (1 - knee)));
}

double LightCurves::signal_of(double light) const {
  if (to == Curve::display)
    return is_for_a_monitor() ? srgb_of_light(light) : std::pow(light, 1 / kDisplayGamma);
  return to == Curve::pq    ? pq_of_light(light)
         : to == Curve::hlg ? hlg_of_scene(std::pow(light / kHlgPeak, 1 / kHlgGamma))
                            : light;
}

double LightCurves::light_of_sdr(double value) const {
  return is_for_a_monitor() ? light_of_srgb(value) : std::pow(value, kDisplayGamma);
}

double LightCurves::signal_of_sdr(double value) const {
  return signal_of(light_of_sdr(value));
}

std::vector<float> LightCurves::tables() const {
  std::vector<float> tables(kLightTablesEnd);
  for (int i = 0; i <= kSignalSteps; ++i) tables[kLightOfSignal + i] = light_of(1.0 * i / kSignalSteps);
  for (int i = 0; i < kLightSteps; ++i) {
    const double light = light_at_step(i);
    tables[kShownLuminance + i] =
        from == Curve::hlg ? kHlgPeak * std::pow(light / kHlgPeak, kHlgGamma / kHlgComponentGamma) : light;
    tables[kReciprocal + i] = 1 / light;
    tables[kToneGain + i] = tone_mapped(light) / light;
    tables[kSignalOfLight + i] = i == 0 ? 0 : signal_of(std::min(light, ceiling()));
  }
  return tables;
}

}  // namespace vpipe
