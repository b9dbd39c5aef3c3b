#include "tests/support/serial_cabac.hpp"

#include <algorithm>
#include <bit>

#include "gpu/cabac/tables.cuh"
#include "gpu/h264/entropy/cabac_tables.cuh"

namespace vpipe::test {

SerialCabac::SerialCabac(bool intra_slice, int qp) {  // 9.3.1.1
  for (const auto& [m, n] : gpu::h264::kContextInit[intra_slice ? 0 : 1]) {
    const int state = std::clamp((m * qp >> 4) + n, 1, 126);
    contexts_.push_back(state <= 63 ? Context{63 - state, false} : Context{state - 64, true});
  }
}

void SerialCabac::write(bool bit) {
  if (free_bits_ == 0) bytes_.push_back(0);
  free_bits_ = (free_bits_ + 7) % 8;
  if (bit) bytes_.back() |= 1U << free_bits_;
}

void SerialCabac::raw(std::uint32_t value, int bits) {
  while (bits-- > 0) write((value >> bits & 1) != 0);
}

void SerialCabac::ue(std::uint32_t value) {
  const auto bits = static_cast<int>(std::bit_width(value + 1));
  raw(0, bits - 1);
  raw(value + 1, bits);
}

void SerialCabac::align(bool with) {
  while (free_bits_ != 0) write(with);
}

void SerialCabac::put(bool bit) {
  if (!first_bit_) write(bit);
  first_bit_ = false;
  if (bit) longest_carry_ = std::max(longest_carry_, outstanding_);
  for (; outstanding_ > 0; --outstanding_) write(!bit);
}

void SerialCabac::renormalise() {
  for (; range_ < 256; range_ *= 2, low_ *= 2) {
    if (low_ < 256) {
      put(false);
    } else if (low_ >= 512) {
      low_ -= 512;
      put(true);
    } else {
      low_ -= 256;
      ++outstanding_;
    }
  }
}

void SerialCabac::decision(int context, bool value) {
  auto& [state, most_probable] = contexts_.at(context);
  const auto lps_range = static_cast<int>(gpu::kLpsRanges[state] >> 8 * (range_ >> 6 & 3) & 0xff);
  range_ -= lps_range;
  if (value == most_probable) {
    state = std::min(state + 1, 62);
  } else {
    low_ += range_;
    range_ = lps_range;
    if (state == 0) most_probable = value;
    state = gpu::state_after_lps(state);
  }
  renormalise();
}

void SerialCabac::bypass(bool value) {  // 9.3.4.4
  low_ = 2 * low_ + (value ? range_ : 0);
  if (low_ >= 1024) {
    put(true);
    low_ -= 1024;
  } else if (low_ < 512) {
    put(false);
  } else {
    low_ -= 512;
    ++outstanding_;
  }
}

void SerialCabac::terminate(bool value) {  // 9.3.4.5
  range_ -= 2;
  if (value) {
    low_ += range_;
    range_ = 2;
  }
  renormalise();
  if (!value) return;
  put((low_ >> 9 & 1) != 0);
  raw((low_ >> 7 & 3) | 1, 2);
  low_ = 0;
  range_ = 510;
  first_bit_ = true;
}

}  // namespace vpipe::test
