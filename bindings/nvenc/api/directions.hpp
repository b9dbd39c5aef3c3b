#pragma once

#include <vector>

#include "bindings/nvenc/api/configuration.hpp"
#include "vpipe/directions.hpp"

namespace vpipe::nvenc {

/// Reads how the caller wants each picture coded.
class DirectionsReader {
 public:
  /// The result points into this reader and into the caller's memory.
  [[nodiscard]] Directions read(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration);

 private:
  void read_qp_map(const NV_ENC_PIC_PARAMS& picture, const Configuration& configuration);
  void read_sei(std::span<const NV_ENC_SEI_PAYLOAD> given);
  void add_grading(const PictureGrading& grading);

  std::vector<float> qp_offsets_;
  std::vector<Sei> sei_;
  std::array<std::uint8_t, 24> display_{};  ///< This and `levels_` are payloads of `sei_`.
  std::array<std::uint8_t, 4> levels_{};
};

}  // namespace vpipe::nvenc
