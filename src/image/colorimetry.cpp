#include "src/image/colorimetry.hpp"

namespace vpipe {
namespace {

struct Chromaticity {
  double x;
  double y;

  [[nodiscard]] Vector3 xyz() const { return {x, y, 1 - x - y}; }
  [[nodiscard]] Vector3 white() const { return {x / y, 1, (1 - x - y) / y}; }
};

struct Primaries {
  Chromaticity red;
  Chromaticity green;
  Chromaticity blue;
  Chromaticity white;
};

constexpr Chromaticity kD65{0.3127, 0.3290};
constexpr int kFirstWideGamut = 8;
constexpr Primaries kNarrowGamut{{0.640, 0.330}, {0.300, 0.600}, {0.150, 0.060}, kD65};
constexpr std::array<Primaries, 5> kWideGamuts{{
    {{0.681, 0.319}, {0.243, 0.692}, {0.145, 0.049}, {0.310, 0.316}},  // Film.
    {{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}, kD65},            // BT.2020.
    {{1, 0}, {0, 1}, {0, 0}, {1 / 3.0, 1 / 3.0}},                      // XYZ.
    {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}, {0.314, 0.351}},  // DCI-P3.
    {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}, kD65},            // Display P3.
}};

/// Bradford's transform.
Matrix3 adaptation_to_d65(Chromaticity white) {
  constexpr Matrix3 kCones{
      {{{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}}};
  return kCones.inverse() * Matrix3::diagonal(kCones * kD65.white()) *
         Matrix3::diagonal(kCones * white.white()).inverse() * kCones;
}

Matrix3 weighted(double red, double blue) {
  const double green = 1 - red - blue;
  const double to_cb = -0.5 / (1 - blue);
  const double to_cr = -0.5 / (1 - red);
  return {{{{red, green, blue}, {red * to_cb, green * to_cb, 0.5}, {0.5, green * to_cr, blue * to_cr}}}};
}

Matrix3 in_4096ths(const Matrix3& matrix) {
  return Matrix3::diagonal({0x1p-12, 0x1p-12, 0x1p-12}) * matrix;
}

}  // namespace

Matrix3 Matrix3::inverse() const {
  const auto cofactor = [&](int i, int j) {
    const Vector3& a = rows[(i + 1) % 3];
    const Vector3& b = rows[(i + 2) % 3];
    return a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
  };
  const double determinant = (*this * Vector3{cofactor(0, 0), cofactor(0, 1), cofactor(0, 2)})[0];
  Matrix3 result{};
  for (int i = 0; i < 9; ++i) result.rows[i / 3][i % 3] = cofactor(i % 3, i / 3) / determinant;
  return result;
}

Vector3 Matrix3::operator*(const Vector3& v) const {
  Vector3 result{};
  for (int i = 0; i < 9; ++i) result[i / 3] += rows[i / 3][i % 3] * v[i % 3];
  return result;
}

Matrix3 Matrix3::operator*(const Matrix3& other) const {
  Matrix3 result{};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) result.rows[i / 3][i % 3] += rows[i / 3][k] * other.rows[k][i % 3];
  }
  return result;
}

Curve curve_of(int transfer) {
  return transfer == 8    ? Curve::linear
         : transfer == 16 ? Curve::pq
         : transfer == 18 ? Curve::hlg
                          : Curve::display;
}

Matrix3 ycbcr_from_rgb(int matrix, Curve curve) {
  switch (matrix) {
    case 4:
      return weighted(0.30, 0.11);
    case 5:
    case kBt601:
      return weighted(0.299, 0.114);
    case 7:
      return weighted(0.212, 0.087);
    case 8:  // YCgCo.
      return {{{{0.25, 0.5, 0.25}, {-0.25, 0.5, -0.25}, {0.5, 0, -0.5}}}};
    case kBt2020:
    case 10:  // Constant luminance, which is close to it.
      return weighted(0.2627, 0.0593);
    case kIctcp:
      return in_4096ths(curve == Curve::hlg
                            ? Matrix3{{{{2048, 2048, 0}, {3625, -7465, 3840}, {9500, -9212, -288}}}}
                            : Matrix3{{{{2048, 2048, 0}, {6610, -13613, 7003}, {17933, -17390, -543}}}});
    default:
      return weighted(0.2126, 0.0722);
  }
}

Matrix3 lms_from_rgb() {
  return in_4096ths({{{{1688, 2146, 262}, {683, 2951, 462}, {99, 309, 3688}}}});
}

bool is_wide_gamut(int primaries) {
  return primaries >= kFirstWideGamut && primaries - kFirstWideGamut < std::ssize(kWideGamuts);
}

Matrix3 xyz_from_rgb(int primaries) {
  const auto [red, green, blue, white] =
      is_wide_gamut(primaries) ? kWideGamuts[primaries - kFirstWideGamut] : kNarrowGamut;
  Matrix3 unscaled{};
  for (int i = 0; i < 3; ++i) unscaled.rows[i] = {red.xyz()[i], green.xyz()[i], blue.xyz()[i]};
  return adaptation_to_d65(white) * unscaled * Matrix3::diagonal(unscaled.inverse() * white.white());
}

}  // namespace vpipe
