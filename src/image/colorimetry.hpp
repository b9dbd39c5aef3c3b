#pragma once

// What the code points of ITU-T H.273 stand for.

#include <array>

namespace vpipe {

inline constexpr int kBt709 = 1;  ///< As primaries, transfer and matrix.
inline constexpr int kUnspecified = 2;
inline constexpr int kBt601 = 6;   ///< As a matrix.
inline constexpr int kBt2020 = 9;  ///< As primaries and matrix.
inline constexpr int kIctcp = 14;  ///< As a matrix.

using Vector3 = std::array<double, 3>;

struct Matrix3 {
  std::array<Vector3, 3> rows;

  static Matrix3 diagonal(const Vector3& v) { return {{{{v[0], 0, 0}, {0, v[1], 0}, {0, 0, v[2]}}}}; }

  [[nodiscard]] Matrix3 inverse() const;
  Vector3 operator*(const Vector3& v) const;
  Matrix3 operator*(const Matrix3& other) const;
  bool operator==(const Matrix3&) const = default;
};

/// The codes of black, or of no colour, and from there to white, or across all colours (8.3).
struct CodeRange {
  double zero;
  double span;

  CodeRange(bool chroma, bool full, int depth) {
    const int unit = 1 << (depth - 8);
    zero = unit * (chroma ? 128 : full ? 0 : 16);
    span = full ? 256 * unit - 1 : unit * (chroma ? 224 : 219);
  }
};

/// The kinds of transfer function that a player shows differently. It takes every SDR curve for `display`.
enum class Curve { display, linear, pq, hlg };

Curve curve_of(int transfer);

inline bool is_hdr(Curve curve) {
  return curve == Curve::pq || curve == Curve::hlg;
}

/// Table 4. A matrix that has no such form is taken for BT.709. Under `kIctcp` it starts from L'M'S'.
Matrix3 ycbcr_from_rgb(int matrix, Curve curve);

/// BT.2100, table 7; from BT.2020's primaries.
Matrix3 lms_from_rgb();

/// Whether the primaries are far from BT.709's. Players and broadcasters treat those of standard definition
/// as BT.709's.
bool is_wide_gamut(int primaries);

/// Table 2, with the white adapted to D65. Any that are not wide are BT.709's.
Matrix3 xyz_from_rgb(int primaries);

}  // namespace vpipe
