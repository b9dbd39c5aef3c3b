#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bindings/nvenc/api/configuration.hpp"
#include "bindings/nvenc/session/timing_sei.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::nvenc {

/// What the caller said of a frame, which comes back with its picture.
struct Submission {
  std::int64_t number;  ///< Its place among the session's frames.
  std::uint64_t timestamp;
  std::uint64_t duration;
  std::uint32_t index;
  Packaging packaging;
  bool forces_parameter_sets;
  std::optional<TimeCode> time_code;
};

/// Makes one encoder's packets into the access units that the caller asked for.
class AccessUnits {
 public:
  explicit AccessUnits(std::vector<std::uint8_t> parameter_sets)
      : parameter_sets_(std::move(parameter_sets)) {}

  /// Takes packets in coding order.
  void write(const Packet& packet, const Submission& frame, std::vector<std::uint8_t>& out);

 private:
  [[nodiscard]] Timing timing_of(const Packet& packet, const Submission& frame);

  std::vector<std::uint8_t> parameter_sets_;
  std::int64_t written_ = 0;
  std::int64_t period_start_ = 0;  ///< The last unit with a buffering period.
  double fullness_ = 0;            ///< The bits in the decoder's buffer, just before it takes the next unit.
};

/// Writes where each slice's start code begins, and returns how many there are. `offsets` may be null.
std::uint32_t find_slices(std::span<const std::uint8_t> unit, Standard codec, std::uint32_t* offsets);

}  // namespace vpipe::nvenc
