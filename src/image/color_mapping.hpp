#pragma once

#include <span>
#include <vector>

#include "src/image/color_job.hpp"
#include "src/image/framing.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// The matrix that frames of `from` are converted to: the stream's, or else the one that a player will guess.
int target_matrix(const FrameFormat& from, const VideoFormat& to);

/// Whether a plane of the picture depends on more of the frame than a fixed mix of its components.
bool needs_color_mapping(const FrameFormat& from, const VideoFormat& to);

/// How such frames get the stream's colours: the matrices and tables of their `ColorJob`s.
class ColorMapping {
 public:
  ColorMapping(const FrameFormat& from, const VideoFormat& to);

  /// Whether it writes the stream's picture. Otherwise it writes a frame of `result()`.
  [[nodiscard]] bool is_last() const { return job_.is_last; }
  [[nodiscard]] const FrameFormat& result() const { return result_; }
  [[nodiscard]] bool dithers() const { return job_.dithers; }

  /// Empty if the light stays as it is.
  [[nodiscard]] std::span<const float> tables() const { return tables_; }

  /// `tables` is a copy of ours, wherever the job will run.
  [[nodiscard]] ColorJob job(const Planes& from, const float* tables, const MutablePicture& to) const;

 private:
  void plan_light(const FrameFormat& from, const VideoFormat& to);
  void plan_codes(const FrameFormat& from, const VideoFormat& to);

  Framing framing_;
  ColorJob job_;
  FrameFormat result_;
  std::vector<float> tables_;
};

}  // namespace vpipe
