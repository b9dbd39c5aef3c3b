// Only the primaries and the curve of a profile matter here (ICC.1, F.3), and they are four of its tags.

#include "io/decode/icc_profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <string_view>

namespace vpipe::io {
namespace {

/// Its numbers are big-endian. Reading past its end throws `std::out_of_range`, as does a missing tag.
class IccBytes {
 public:
  explicit IccBytes(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool has(std::size_t at, std::string_view signature) const {
    return bytes_.substr(at, 4) == signature;
  }

  [[nodiscard]] std::uint32_t number(std::size_t at, int size = 4) const {
    std::uint32_t value = 0;
    for (int i = 0; i < size; ++i) value = value << 8 | static_cast<std::uint8_t>(bytes_.at(at + i));
    return value;
  }

  [[nodiscard]] double fixed_point(std::size_t at) const {
    return static_cast<std::int32_t>(number(at)) / 65536.0;
  }

  [[nodiscard]] IccBytes tag(std::string_view signature) const {
    for (std::size_t i = 0, at = 132; i < number(128); ++i, at += 12) {
      if (has(at, signature)) return IccBytes(bytes_.substr(number(at + 4), number(at + 8)));
    }
    throw std::out_of_range("no such tag");
  }

 private:
  std::string_view bytes_;
};

/// The light that a curveType or a parametricCurveType makes of a signal below 1.
double light_by(const IccBytes& curve, double signal) {
  if (curve.has(0, "curv")) {
    const std::size_t count = curve.number(8);
    const auto entry = [&](std::size_t i) { return static_cast<double>(curve.number(12 + 2 * i, 2)); };
    if (count < 2) return count == 0 ? signal : std::pow(signal, entry(0) / 256);
    const double place = signal * static_cast<double>(count - 1);
    const auto before = static_cast<std::size_t>(place);
    return std::lerp(entry(before), entry(before + 1), place - std::floor(place)) / 0xffff;
  }
  enum { kG, kA, kB, kC, kD };
  const auto parameter = [&](std::size_t i) { return curve.fixed_point(12 + 4 * i); };
  const std::uint32_t type = curve.number(8, 2);
  if (type >= 3 && signal < parameter(kD)) return parameter(kC) * signal;
  return std::pow(type == 0 ? signal : std::max(parameter(kA) * signal + parameter(kB), 0.0), parameter(kG));
}

/// Converts XYZ under D50 to linear BT.709, by Bradford's transform.
constexpr double kFromXyz[3][3] = {
    {3.1339, -1.6169, -0.4906}, {-0.9788, 1.9161, 0.0335}, {0.0719, -0.2290, 1.4052}};

std::array<float, 9> bt709_from(const IccBytes& icc) {
  std::array<float, 9> matrix{};
  for (int row = 0; row < 3; ++row) {
    const auto share_of = [&](std::string_view colorant) {
      double sum = 0;
      for (int i = 0; i < 3; ++i) sum += kFromXyz[row][i] * icc.tag(colorant).fixed_point(8 + 4 * i);
      return static_cast<float>(sum);
    };
    const float red = matrix[3 * row] = share_of("rXYZ");
    const float blue = matrix[3 * row + 2] = share_of("bXYZ");
    matrix[3 * row + 1] = 1 - red - blue;  // White stays white.
  }
  return matrix;
}

std::optional<ColorProfile> profile_in(const IccBytes& icc) {
  if (!icc.has(16, "RGB ")) return std::nullopt;
  const double middle = light_by(icc.tag("gTRC"), 0.5);
  const double dark = light_by(icc.tag("gTRC"), 0.1);
  ColorProfile profile{bt709_from(icc), static_cast<float>(std::round(-100 * std::log2(middle)) / 100)};
  const auto& matrix = profile.to_bt709;
  const bool is_sane = profile.gamma >= 0.5 && profile.gamma <= 4 &&
                       std::ranges::all_of(matrix, [](float entry) { return std::abs(entry) < 8; });
  const bool has_video_gamut =
      std::max({std::abs(matrix[0] - 1), std::abs(matrix[4] - 1), std::abs(matrix[8] - 1)}) < 0.03;
  const bool has_video_curve = profile.gamma >= 1.9 && profile.gamma <= 2.5;
  if (!is_sane || (has_video_gamut && has_video_curve)) return std::nullopt;
  // sRGB's curve makes 0.214 and 0.0100 of those greys, where a power of 2.2 makes 0.218 and 0.0063.
  if (std::abs(middle - 0.214) < 0.005 && std::abs(dark - 0.01) < 0.001) profile.gamma = 0;
  return profile;
}

}  // namespace

std::optional<ColorProfile> read_icc_profile(std::span<const std::uint8_t> icc) {
  try {
    return profile_in(IccBytes({reinterpret_cast<const char*>(icc.data()), icc.size()}));
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace vpipe::io
