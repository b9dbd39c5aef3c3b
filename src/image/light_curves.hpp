#pragma once

#include <optional>
#include <vector>

#include "src/image/colorimetry.hpp"

namespace vpipe {

/// The curves that take a frame's signal to light, and that light to a stream's signal. Light is 1 at SDR's
/// white, which is HDR's reference white of 203 cd/m2 (BT.2408).
struct LightCurves {
  Curve from;
  Curve to;
  double peak_nits;             ///< 0 is unknown.
  std::optional<double> gamma;  ///< That of the frame's `ColorProfile`.
  bool is_deep;                 ///< The stream has more than 8 bits.

  /// What a linear frame's largest value stands for. It is 1 for any other frame.
  [[nodiscard]] double top_of_range() const;

  /// As the `LightTable`s of a `ColorJob`.
  [[nodiscard]] std::vector<float> tables() const;

  /// What the stream's signal for an SDR `value` is where nothing is mapped, and what light it stands for.
  [[nodiscard]] double signal_of_sdr(double value) const;
  [[nodiscard]] double light_of_sdr(double value) const;

 private:
  [[nodiscard]] bool is_for_a_monitor() const;
  [[nodiscard]] double ceiling() const;
  [[nodiscard]] double light_of(double signal) const;
  [[nodiscard]] double tone_mapped(double light) const;
  [[nodiscard]] double signal_of(double light) const;
};

}  // namespace vpipe
