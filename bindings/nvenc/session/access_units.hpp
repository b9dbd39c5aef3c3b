#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bindings/nvenc/api/configuration.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::nvenc {

/// Makes one encoder's packets into the access units that the caller asked for.
class AccessUnits {
 public:
  explicit AccessUnits(std::vector<std::uint8_t> parameter_sets)
      : parameter_sets_(std::move(parameter_sets)) {}

  /// Takes packets in coding order. With `forces_parameter_sets`, any picture gets them.
  void write(const Packet& packet, const Packaging& packaging, bool forces_parameter_sets,
             std::vector<std::uint8_t>& out);

 private:
  void fill(const Packaging& packaging, std::vector<std::uint8_t>& out);

  std::vector<std::uint8_t> parameter_sets_;
  bool is_first_ = true;
  std::optional<double> fullness_;  ///< The bits in the decoder's buffer.
};

/// Writes where each slice's start code begins, and returns how many there are. `offsets` may be null.
std::uint32_t find_slices(std::span<const std::uint8_t> unit, std::uint32_t* offsets);

}  // namespace vpipe::nvenc
