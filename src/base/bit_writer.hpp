// Writes the headers and SEI messages of a NAL unit. The clauses are H.264's.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace vpipe {

/// Writes the syntax elements (7.2) of one header, most significant bit first.
class BitWriter {
 public:
  void u(int bits, std::uint32_t value) {
    for (int i = bits - 1; i >= 0; --i, ++size_) {
      bytes_.at(size_ / 8) |= static_cast<std::uint8_t>((value >> i & 1U) << (7 - size_ % 8));
    }
  }

  void flag(bool value) { u(1, value ? 1 : 0); }

  void ue(std::uint32_t value) {  // 9.1
    const int bits = 32 - std::countl_zero(value + 1);
    u(bits - 1, 0);
    u(bits, value + 1);
  }

  void se(int value) { ue(value > 0 ? 2 * value - 1 : -2 * value); }  // 9.1.1

  void trailing_bits() {  // 7.3.2.11
    flag(true);
    size_ = (size_ + 7) / 8 * 8;
  }

  [[nodiscard]] int bits() const { return size_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const {
    return std::span(bytes_).first((size_ + 7) / 8);
  }

 private:
  std::array<std::uint8_t, 96> bytes_{};
  int size_ = 0;
};

/// Appends `rbsp` with emulation-prevention bytes (7.4.1).
inline void append_escaped(std::span<const std::uint8_t> rbsp, std::vector<std::uint8_t>& out) {
  int zeros = 0;
  for (const std::uint8_t byte : rbsp) {
    if (zeros == 2 && byte <= 3) {
      out.push_back(3);
      zeros = 0;
    }
    out.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
}

}  // namespace vpipe
